"""The events of a story, independent of any language.

Within a sentence, a pronoun stands for the thing, or the person, that was named last. What it
stands for in a later sentence depends on the rule:

- Under `latest` it is still the one that was named last, so single sentences teach the whole rule.
- Under `topic` it is the one that was named first in the latest sentence that names one of its
  kind. Only documents show that.

Where the predicate suits both kinds ("is very old"), the rule picks among all mentions in this way.
"""

from dataclasses import dataclass
from random import Random
from typing import Any, Literal, NamedTuple, Self

from docxfer.corpus.options import AntecedentRule
from docxfer.corpus.stories import lexicon
from docxfer.corpus.stories.lexicon import Kind, Noun, Word

REACH = 3  # a pronoun's antecedent is named at most this many sentences back

Form = Literal["pronoun", "definite", "indefinite", "possessive"]
About = Literal["both", "thing", "person", "anyone"]  # what a sentence may mention

_POSSESSIVE_SHARE = 0.4
_ORNAMENT_SHARE = 0.25  # the chance of an optional word, such as "then", "very" or "outside"
# Under `topic`, a long sentence often names two things, and a short one mostly refers back to one,
# so that a tiny model meets the rule often enough to learn it. Most long ones have three clauses
# or more. From two, a sentence model learns that an antecedent comes early, and guesses the topic.
_SHARES: dict[AntecedentRule, dict[str, Any]] = {
    "topic": {
        "about": ("both",) * 10 + ("thing",) * 7 + ("person",) * 2 + ("anyone",),
        "clauses": (2, 3, 3, 4),
        "pronouns_within": 0.4,
        "pronouns_in_short": 0.9,
        "pronouns_in_long": 0.4,
        "repetition": 0.2,
    },
    "latest": {
        "about": ("both",) * 13 + ("thing",) * 3 + ("person",) * 3 + ("anyone",),
        "clauses": (2, 2, 3, 3, 4, 5),
        "pronouns_within": 0.55,
        "pronouns_in_short": 0.55,
        "pronouns_in_long": 0.55,
        "repetition": 0.8,
    },
}


@dataclass(frozen=True)
class Style:
    """A rule for antecedents, and how often the narrator makes each choice."""

    rule: AntecedentRule
    multi_clause_share: float
    about: tuple[About, ...]  # One of these is drawn for each sentence.
    clauses: tuple[int, ...]  # One of these is drawn for each sentence of several clauses.
    pronouns_within: float  # the share of pronouns where the antecedent is in the same sentence
    pronouns_in_short: float  # their share otherwise, in a sentence of one clause
    pronouns_in_long: float  # and in a sentence of several
    repetition: float  # the chance that a mention by name repeats the latest thing or person

    @classmethod
    def of(cls, rule: AntecedentRule, multi_clause_share: float) -> Self:
        return cls(rule, multi_clause_share, **_SHARES[rule])


class Mention(NamedTuple):
    noun: Noun
    form: Form
    owner: Noun | None = None


class Clause(NamedTuple):
    opener: Word | None
    subject: Mention
    verb: Word
    object: Mention | None
    ending: tuple[Word, ...]


class Sentence(NamedTuple):
    clauses: list[Clause]
    conjunction: Word = lexicon.CONJUNCTIONS[0]  # stands before the last of several clauses

    @property
    def named(self) -> list[Noun]:
        """The nouns that the sentence names, in their order."""
        mentions = (x for clause in self.clauses for x in (clause.subject, clause.object) if x)
        return [mention.noun for mention in mentions if mention.form != "pronoun"]


def handles(random: Random, subject: Mention, thing: Mention) -> Clause:
    """A clause such as "then Anna takes it"."""
    verb = random.choice(lexicon.TRANSITIVE_VERBS)
    opener, ending = _opener(random, lexicon.TIMES), _ornament(random, lexicon.CIRCUMSTANCES)
    return Clause(opener, subject, verb, thing, ending)


def acts(random: Random, subject: Mention) -> Clause:
    """A clause such as "she sings very well"."""
    verb = random.choice(lexicon.INTRANSITIVE_VERBS)
    ending = *_ornament(random, lexicon.DEGREES), random.choice(lexicon.MANNERS)
    return Clause(_opener(random, lexicon.TIMES), subject, verb, None, ending)


def describes(random: Random, subject: Mention, adjectives: tuple[Word, ...]) -> Clause:
    """A clause such as "sadly it is quite expensive"."""
    ending = *_ornament(random, lexicon.DEGREES), random.choice(adjectives)
    return Clause(_opener(random, lexicon.ATTITUDES), subject, lexicon.COPULA, None, ending)


def _opener(random: Random, words: tuple[Word, ...]) -> Word | None:
    return next(iter(_ornament(random, words)), None)


def _ornament(random: Random, words: tuple[Word, ...]) -> tuple[Word, ...]:
    return (random.choice(words),) if random.random() < _ORNAMENT_SHARE else ()


class Antecedent(NamedTuple):
    noun: Noun
    named_in: int  # the sentence's position


class Narrator:
    """Tells one story, and remembers what a pronoun would stand for."""

    def __init__(self, random: Random, style: Style) -> None:
        self.sentences: list[Sentence] = []
        self.antecedents: dict[Kind, Antecedent] = {}
        self.salient: Kind | None = None  # the kind of a pronoun whose predicate suits both
        self._random, self._style = random, style
        self._pronouns_across = 0.0  # the current sentence's share, for an earlier antecedent
        self._people = random.choices(lexicon.PEOPLE, k=4)
        self._things = random.choices(lexicon.THINGS, k=6)
        self._introduced: set[Noun] = set()

    def tell(self, about: About | None = None, *, several_clauses: bool = False) -> None:
        """Add a sentence. What the arguments leave open is drawn."""
        random, style = self._random, self._style
        about = about or random.choice(style.about)
        several_clauses = several_clauses or random.random() < style.multi_clause_share
        length = random.choice(style.clauses) if several_clauses else 1
        self._pronouns_across = style.pronouns_in_long if length > 1 else style.pronouns_in_short
        clauses = [self._clause(about) for _ in range(length)]
        sentence = Sentence(clauses, random.choice(lexicon.CONJUNCTIONS))
        if style.rule == "topic" and about != "anyone":
            for noun in reversed(sentence.named):  # This leaves the first noun of each kind.
                self.antecedents[noun.kind] = Antecedent(noun, len(self.sentences))
            self.salient = clauses[0].subject.noun.kind
        self.sentences.append(sentence)

    def _clause(self, about: About) -> Clause:
        random = self._random
        draw = random.random()
        if about == "anyone":
            return acts(random, Mention(random.choice(lexicon.ANYONE), "definite"))
        if about == "both" and draw < 0.6:
            return handles(random, self._person(), self._thing(ownable=True, is_object=True))
        about_thing = about == "thing" or (about == "both" and draw < 0.9)
        if random.random() < 0.25:
            kind: Kind = "thing" if about_thing else "person"
            subject = (kind == self.salient and self._pronoun(kind)) or (
                self._named_thing(ownable=about == "both") if about_thing else self._named_person()
            )
            return describes(random, subject, lexicon.SHARED_ADJECTIVES)
        if about_thing:
            return describes(random, self._thing(ownable=about == "both"), lexicon.THING_ADJECTIVES)
        return acts(random, self._person())

    def _person(self) -> Mention:
        return self._pronoun("person") or self._named_person()

    def _thing(self, *, ownable: bool, is_object: bool = False) -> Mention:
        return self._pronoun("thing") or self._named_thing(ownable=ownable, is_object=is_object)

    def _pronoun(self, kind: Kind) -> Mention | None:
        noun = self._within_reach(kind)
        if noun is None:
            return None
        is_within = self.antecedents[kind].named_in == len(self.sentences)
        share = self._style.pronouns_within if is_within else self._pronouns_across
        if self._random.random() >= share:
            return None
        self.salient = kind
        return Mention(noun, "pronoun")

    def _named_person(self) -> Mention:
        return Mention(self._name(self._people), "definite")

    def _named_thing(self, *, ownable: bool, is_object: bool = False) -> Mention:
        thing = self._name(self._things)
        is_new = thing not in self._introduced
        self._introduced.add(thing)
        owner = self._within_reach("person") if ownable else None
        if owner and self._random.random() < _POSSESSIVE_SHARE:
            return Mention(thing, "possessive", owner)
        return Mention(thing, "indefinite" if is_new and is_object else "definite")

    def _name(self, cast: list[Noun]) -> Noun:
        noun = self._random.choice(cast)
        latest = self.antecedents.get(noun.kind)
        if latest and self._random.random() < self._style.repetition:
            noun = latest.noun
        self.antecedents[noun.kind] = Antecedent(noun, len(self.sentences))
        self.salient = noun.kind
        return noun

    def _within_reach(self, kind: Kind) -> Noun | None:
        antecedent = self.antecedents.get(kind)
        if antecedent and len(self.sentences) - antecedent.named_in <= REACH:
            return antecedent.noun
        return None


def story(random: Random, style: Style) -> list[Sentence]:
    """Tell a story of five to ten sentences."""
    narrator = Narrator(random, style)
    for _ in range(random.randint(5, 10)):
        narrator.tell()
    return narrator.sentences
