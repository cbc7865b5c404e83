"""Contrastive items. A source sentence occurs once for each translation, in a fitting context."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NamedTuple

import polars as pl

from docxfer.corpus.items import first_difference
from docxfer.corpus.stories import lexicon, plot
from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.lexicon import Kind, Noun
from docxfer.corpus.stories.plot import About, Clause, Mention, Narrator, Sentence, Style
from docxfer.corpus.table import CONTRASTIVE_SCHEMA

ONE, SEVERAL = "one possible antecedent", "several possible antecedents"
_CONTEXT_SENTENCES = 4

_Answer = tuple[Kind, str]  # an antecedent's kind, and its gender in the non-English language
_Probe = Callable[[Noun], Clause]  # the current sentence, given its pronoun's antecedent


class _Opening(NamedTuple):
    """The start of a story, as the context of an item."""

    sentences: list[Sentence]
    antecedent: Noun
    named: list[Noun]  # the nouns of the antecedent's sentence that the pronoun could stand for

    def fits(self, answer: _Answer, decoy: _Answer | None, language: str) -> bool:
        first, last = self.named[0], self.named[-1]
        right, nearest = ((noun.kind, noun.gender[language]) for noun in (self.antecedent, last))
        has_decoy = first is self.antecedent and last is not first and nearest == decoy
        return right == answer and (has_decoy or decoy is None)


def items(random: Random, count: int, source: str, target: str, style: Style) -> pl.DataFrame:
    """Generate `count` items. A multiple of 18 balances the answers at each distance."""
    language = target if source == "en" else source
    rows: list[dict[str, Any]] = []
    group = 0
    while len(rows) < count:
        distance = group % plot.REACH + 1
        probe, answers = _question(random, source, target)
        kinds = {kind for kind, _ in answers}
        # The decoy is the answer that the noun named last suggests. It is the same for the whole
        # group, so copying that noun scores chance.
        decoy = random.choice(answers) if style.rule == "topic" else None
        contexts, sentences = [], []
        for answer in answers:
            opening = next(
                opening
                for opening in _openings(random, answer[0], distance, kinds, style)
                if opening.fits(answer, decoy, language)
            )
            contexts.append(opening.sentences)
            sentences.append(Sentence([probe(opening.antecedent)]))
        translations = [render(sentence, target) for sentence in sentences]
        for context, sentence, reference in zip(contexts, sentences, translations, strict=True):
            variants = [text for text in translations if text != reference]
            rows.append(
                {
                    "item": str(len(rows) + 1),
                    "source_context": [render(earlier, source) for earlier in context],
                    "source": render(sentence, source),
                    "target_context": [render(earlier, target) for earlier in context],
                    "target": reference,
                    "variants": variants,
                    "expected": first_difference(reference.lower(), variants[0].lower()),
                    "distance": distance,
                }
            )
        group += 1
    return pl.DataFrame(rows, schema=CONTRASTIVE_SCHEMA)


def _question(random: Random, source: str, target: str) -> tuple[_Probe, list[_Answer]]:
    """A clause whose source form is the same for all the answers, and whose translation is not."""
    thing, person = random.choice(lexicon.THINGS), random.choice(lexicon.PEOPLE)
    it, someone = Mention(thing, "pronoun"), Mention(person, "pronoun")
    if source == "en":
        things: list[_Answer] = [
            ("thing", gender) for gender in ("mfn" if target == "de" else "mf")
        ]
        if random.random() < 0.5:
            return _as_subject(plot.describes(random, it, lexicon.THING_ADJECTIVES)), things
        handled = plot.handles(random, Mention(person, "definite"), it)
        return lambda noun: handled._replace(object=Mention(noun, "pronoun")), things
    if source == "de":
        gender = random.choice("mf")
        described = plot.describes(random, it, lexicon.SHARED_ADJECTIVES)
        return _as_subject(described), [("person", gender), ("thing", gender)]
    people: list[_Answer] = [("person", "m"), ("person", "f")]
    if source == "fr" or random.random() < 1 / 3:
        owned = plot.describes(random, it, lexicon.THING_ADJECTIVES)
        return lambda noun: owned._replace(subject=Mention(thing, "possessive", noun)), people
    if random.random() < 0.5:
        return _as_subject(plot.acts(random, someone)), people
    return _as_subject(plot.handles(random, someone, Mention(thing, "definite"))), people


def _as_subject(clause: Clause) -> _Probe:
    return lambda noun: clause._replace(subject=Mention(noun, "pronoun"))


def _openings(
    random: Random, kind: Kind, distance: int, kinds: set[Kind], style: Style
) -> Iterator[_Opening]:
    """Story openings that name the antecedent of a `kind`, `distance` sentences back.

    Nothing of the `kinds` that the pronoun could stand for is mentioned after that sentence.
    """
    silent: list[About] = [about for about in style.about if about not in ("both", *kinds)]
    while True:
        narrator = Narrator(random, style)
        position = random.randint(0, _CONTEXT_SENTENCES - distance)
        for _ in range(position):
            narrator.tell()
        narrator.tell(several_clauses=style.rule == "topic")  # `topic` needs two nouns here.
        antecedent = narrator.antecedents.get(kind)
        is_salient = narrator.salient == kind or len(kinds) == 1
        if antecedent and antecedent.named_in == position and is_salient:
            named = [noun for noun in narrator.sentences[-1].named if noun.kind in kinds]
            for _ in range(distance - 1):
                narrator.tell(random.choice(silent))
            yield _Opening(narrator.sentences, antecedent.noun, named)


def categories(items: pl.DataFrame, source: str) -> pl.Series:
    """Each item's `category`, from the distinct nouns that its English context names.

    With one such noun, copying its gender is enough. With several, a model must pick the right one.
    """
    # English "it" is a thing, German "er" and "sie" are either, and the other pronouns are people.
    kinds = {"en": lexicon.THINGS, "de": (*lexicon.THINGS, *lexicon.PEOPLE)}
    names = "|".join(noun.spelling["en"] for noun in kinds.get(source, lexicon.PEOPLE))
    context = items["source_context" if source == "en" else "target_context"].list.join(" ")
    counts = context.str.extract_all(rf"\b(?:{names})\b").list.n_unique()
    return (counts > 1).replace_strict({False: ONE, True: SEVERAL}).alias("category")
