"""The events of a story, independent of any language.

A pronoun stands for the thing, or the person, that was mentioned last. Where the predicate suits
both ("is very old"), it stands for the later of the two.
"""

from random import Random
from typing import Literal, NamedTuple

from docxfer.corpus.stories import lexicon
from docxfer.corpus.stories.lexicon import Kind, Noun, Word

REACH = 3  # a pronoun's antecedent is named at most this many sentences back

Form = Literal["pronoun", "definite", "indefinite", "possessive"]
Topic = Literal["both", "thing", "person", "anyone"]  # what a sentence may mention

TOPICS: tuple[Topic, ...] = ("both",) * 13 + ("thing",) * 3 + ("person",) * 3 + ("anyone",)
_PRONOUN_SHARE = 0.55
_POSSESSIVE_SHARE = 0.4
_ORNAMENT_SHARE = 0.25  # the chance of an optional word, such as "then", "very" or "outside"
_FOCUS_SHARE = 0.8  # the chance that a mention by name repeats the latest thing or person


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

    def __init__(self, random: Random, multi_clause_share: float) -> None:
        self.sentences: list[Sentence] = []
        self.antecedents: dict[Kind, Antecedent] = {}
        self.latest: Kind | None = None
        self._random = random
        self._multi_clause_share = multi_clause_share
        self._people = random.choices(lexicon.PEOPLE, k=4)
        self._things = random.choices(lexicon.THINGS, k=6)
        self._introduced: set[Noun] = set()

    def tell(self, topic: Topic | None = None) -> None:
        """Add a sentence, on any topic if none is given."""
        random = self._random
        topic = topic or random.choice(TOPICS)
        several = random.random() < self._multi_clause_share
        length = random.choice((2, 2, 3, 3, 4, 5)) if several else 1
        clauses = [self._clause(topic) for _ in range(length)]
        self.sentences.append(Sentence(clauses, random.choice(lexicon.CONJUNCTIONS)))

    def _clause(self, topic: Topic) -> Clause:
        random = self._random
        draw = random.random()
        if topic == "anyone":
            return acts(random, Mention(random.choice(lexicon.ANYONE), "definite"))
        if topic == "both" and draw < 0.6:
            return handles(random, self._person(), self._thing(ownable=True, is_object=True))
        about_thing = topic == "thing" or (topic == "both" and draw < 0.9)
        if random.random() < 0.25:
            kind: Kind = "thing" if about_thing else "person"
            subject = (kind == self.latest and self._pronoun(kind)) or (
                self._named_thing(ownable=topic == "both") if about_thing else self._named_person()
            )
            return describes(random, subject, lexicon.SHARED_ADJECTIVES)
        if about_thing:
            return describes(random, self._thing(ownable=topic == "both"), lexicon.THING_ADJECTIVES)
        return acts(random, self._person())

    def _person(self) -> Mention:
        return self._pronoun("person") or self._named_person()

    def _thing(self, *, ownable: bool, is_object: bool = False) -> Mention:
        return self._pronoun("thing") or self._named_thing(ownable=ownable, is_object=is_object)

    def _pronoun(self, kind: Kind) -> Mention | None:
        noun = self._within_reach(kind)
        if noun is None or self._random.random() >= _PRONOUN_SHARE:
            return None
        self.latest = kind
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
        if latest and self._random.random() < _FOCUS_SHARE:
            noun = latest.noun
        self.antecedents[noun.kind] = Antecedent(noun, len(self.sentences))
        self.latest = noun.kind
        return noun

    def _within_reach(self, kind: Kind) -> Noun | None:
        antecedent = self.antecedents.get(kind)
        if antecedent and len(self.sentences) - antecedent.named_in <= REACH:
            return antecedent.noun
        return None


def story(random: Random, multi_clause_share: float) -> list[Sentence]:
    """Tell a story of five to ten sentences."""
    narrator = Narrator(random, multi_clause_share)
    for _ in range(random.randint(5, 10)):
        narrator.tell()
    return narrator.sentences
