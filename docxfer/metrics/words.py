"""Discourse metrics that need only plain references: F1 over a list of words."""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from unicodedata import normalize

import regex

from docxfer.metrics.custom import Metric
from docxfer.metrics.segments import References, Segments, listed
from docxfer.support.errors import ParameterError
from docxfer.support.languages import UNSPACED, base_language

FEWEST_WORDS = 20
NEARLY_ALL = 0.9

# By metric, language and form, the words as one text.
WORD_LISTS = tomllib.loads((files(__package__) / "word_lists.toml").read_text("utf-8"))
# By kind and language, the classes of words that differ only in gender or formality.
WORD_CLASSES = tomllib.loads((files(__package__) / "word_classes.toml").read_text("utf-8"))
WORD_METRICS = tuple(WORD_LISTS)
_SPELLINGS = str.maketrans("’ёЁşŞţŢ", "'еЕșȘțȚ")  # Writers use either of each pair.
_LOOKALIKES = ("其他", "其它", "吉他", "他人", "迷你")  # These Chinese words hold no pronoun.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}]]"  # of a script with spaces
_INSIDE_WORD = f"(?<={_LETTER})(?={_LETTER})"
# This is matched backwards from a word, which it finds to be the first of a sentence or quotation.
_SENTENCE_START = regex.compile(r"(?r)(^|[.!?…:\n])\W*|[\"„“‚«»]")


@dataclass(frozen=True)
class WordList:
    """The words of one language that a metric counts, under the name of each form."""

    language: str
    forms: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for _, words in self.forms for word in words)

    def find(self, text: str) -> Counter[str]:
        """How often `text` has each word."""
        return _finder(self)(text)

    def count(self, hypothesis: str, reference: str) -> tuple[int, int, int]:
        """The matches, clipped to the reference's counts, and the listed words of each side."""
        found, expected = self.find(hypothesis), self.find(reference)
        return (found & expected).total(), found.total(), expected.total()

    def __call__(
        self, hypotheses: list[str], references: list[str], sources: Any
    ) -> list[float | None]:
        """Each segment's own F1. A test set's F1 is not their mean: it comes from summed counts."""
        counts = map(self.count, hypotheses, references)
        return [200 * hits / sum(sides) if any(sides) else None for hits, *sides in counts]


def word_f1(name: str, forms: Mapping[str, str | Iterable[str]], *, language: str) -> Metric:
    """A metric like `pronoun_f1` over your own words, which is undefined in other languages.

    `forms` has the words of each form, such as `{"masculine": "han honom", "feminine": "hon
    henne"}`. Write them in lower case, unless only a capital letter sets a word apart from another.
    """
    words = _word_list(base_language(language), forms if isinstance(forms, Mapping) else {})
    texts = [word for word in words.words if isinstance(word, str) and word.strip()]
    if len(words.forms) < 2 or not all(own for _, own in words.forms) or texts != [*words.words]:
        raise ParameterError(
            f"The forms of {name!r} should be two or more, each with its words, such as "
            "{'masculine': 'han honom', 'feminine': 'hon henne'}."
        )
    return Metric(name, words)


def discourse_metrics(language: str) -> list[str]:
    """The names of the built-in metrics that have a word list for text in `language`."""
    return [metric for metric, lists in WORD_LISTS.items() if base_language(language) in lists]


def word_list(metric: str | Metric, language: str) -> WordList | None:
    """The words that `metric` counts in `language`, which may be none. Other metrics give None."""
    language = base_language(language)
    if isinstance(metric, str) and metric in WORD_LISTS:
        return _word_list(language, WORD_LISTS[metric].get(language, {}))
    if isinstance(metric, str) or not isinstance(metric.function, WordList):
        return None
    return metric.function if metric.function.language == language else WordList(language, ())


def cannot_tell(metric: str | Metric, references: References, *, language: str) -> str | None:
    """Why `metric` cannot tell on these references whether context helps, or None if it can.

    Where nearly all words are of one form, a system does well by always writing that form.
    """
    words = word_list(metric, language)
    if words is None:
        return None
    entries, found = listed("references", references), Counter[str]()
    for _, texts in Segments.check([""] * len(entries), entries, None).pairs():
        found.update(words.find(texts[0]))
    if (total := found.total()) < FEWEST_WORDS:
        return f"the references hold only {total} of its words, and it needs {FEWEST_WORDS}"
    most, form = max((sum(found[word] for word in own), form) for form, own in words.forms)
    if most >= NEARLY_ALL * total:
        return f"{most:,} of its {total:,} words in the references are {form}"
    return None


def _word_list(language: str, forms: Mapping[str, str | Iterable[str]]) -> WordList:
    split = [tuple(words.split() if isinstance(words, str) else words) for words in forms.values()]
    return WordList(language, tuple(zip(forms, split, strict=True)))


def _respelled(text: str) -> str:
    return normalize("NFC", text).translate(_SPELLINGS)


@cache
def _finder(words: WordList) -> Callable[[str], Counter[str]]:
    wanted = {_respelled(word): word for word in words.words}
    address = " ".join(WORD_LISTS["formality_f1"].get(words.language, {}).values()).split()
    capitalised = {word for word in (*wanted, *address) if word != word.lower()}
    whole_words = rf"(?V1)(?!{_INSIDE_WORD})\L<words>(?!{_INSIDE_WORD})"
    pattern = regex.compile(whole_words, regex.IGNORECASE, words=[*wanted, *_LOOKALIKES])

    def find(text: str) -> Counter[str]:
        text, found = _respelled(text), Counter[str]()
        for match in pattern.finditer(text):
            # A capital tells German "Sie" from "sie", except at the start of a sentence.
            word = match[0]
            if word not in capitalised or _SENTENCE_START.match(text, 0, match.start()):
                word = word.lower()
            if word in wanted:
                found[wanted[word]] += 1
        return found

    return find
