"""Contrastive items. A source sentence occurs once for each translation, in a fitting context."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any

import polars as pl

from docxfer.corpus.items import first_difference
from docxfer.corpus.stories import lexicon, plot
from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.lexicon import Kind, Noun
from docxfer.corpus.stories.plot import Clause, Mention, Narrator, Sentence, Topic
from docxfer.corpus.table import CONTRASTIVE_SCHEMA

ONE, SEVERAL = "one possible antecedent", "several possible antecedents"
_CONTEXT_SENTENCES = 4

_Answer = tuple[Kind, str]  # an antecedent's kind, and its gender in the non-English language
_Probe = Callable[[Noun], Clause]  # the current sentence, given its pronoun's antecedent


def items(
    random: Random, count: int, source: str, target: str, multi_clause_share: float
) -> pl.DataFrame:
    """Generate `count` items. A multiple of 18 balances the answers at each distance."""
    language = target if source == "en" else source
    rows: list[dict[str, Any]] = []
    group = 0
    while len(rows) < count:
        distance = group % plot.REACH + 1
        probe, answers = _question(random, source, target)
        either_kind = len({kind for kind, _ in answers}) > 1
        contexts, sentences = [], []
        for kind, gender in answers:
            openings = _contexts(random, kind, distance, either_kind, multi_clause_share)
            context, antecedent = next(x for x in openings if x[1].gender[language] == gender)
            contexts.append(context)
            sentences.append(Sentence([probe(antecedent)]))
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


def _contexts(
    random: Random, kind: Kind, distance: int, either_kind: bool, multi_clause_share: float
) -> Iterator[tuple[list[Sentence], Noun]]:
    """Story openings that last mention an antecedent by name, `distance` sentences back.

    Where the pronoun could be of `either_kind`, nothing else is mentioned after it.
    """
    other: Topic = "person" if kind == "thing" else "thing"
    silent = [t for t in plot.TOPICS if t == "anyone" or (t == other and not either_kind)]
    while True:
        narrator = Narrator(random, multi_clause_share)
        position = random.randint(0, _CONTEXT_SENTENCES - distance)
        for _ in range(position + 1):
            narrator.tell()
        antecedent = narrator.antecedents.get(kind)
        is_latest = narrator.latest == kind or not either_kind
        if antecedent and antecedent.named_in == position and is_latest:
            for _ in range(distance - 1):
                narrator.tell(random.choice(silent))
            yield narrator.sentences, antecedent.noun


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
