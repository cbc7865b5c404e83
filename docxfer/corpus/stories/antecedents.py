"""How many nouns of an item's context its pronoun could stand for."""

import polars as pl

from docxfer.corpus.stories import lexicon

ONE, SEVERAL = "one possible antecedent", "several possible antecedents"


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
