"""Which earlier sentences each sentence gets as its context.

Only `Searcher.translate` does not ask here: it cuts a document into chunks as training does.
`follows` says of each sentence whether it continues the document of the one before it.
"""

from collections.abc import Container, Sequence
from functools import partial
from itertools import chain, groupby

import numpy as np

from docxfer.corpus.sentences import sentences_as_written
from docxfer.inference.model import Model, Window
from docxfer.inference.sentences import Sentence
from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.ragged import Array, ranges
from docxfer.method.settings import Inference


def sizes_of_context(
    model: Model, follows: Array, sources: Sequence[str], targets: Sequence[str] | None = None
) -> Array:
    """How many sentences before each one the model can be shown with it."""
    sides = [model.lengths(sources)]
    sides += [] if targets is None else [model.lengths(targets, target=True)]
    context = model.context
    return context_sizes(follows, np.stack(sides, axis=1), context.preceding, context.max_tokens)


def window_at(sources: Sequence[str], targets: Sequence[str], row: int, size: int) -> Window:
    earlier = zip(sources[row - size : row], targets[row - size : row], strict=True)
    return Window(sources[row], targets[row], tuple(earlier))


def windows_of(
    model: Model,
    follows: Array,
    sources: Sequence[str],
    targets: Sequence[str],
    inference: Inference = "sliding",
) -> list[Window]:
    """Each pair of a text, with the context that it would be translated in under `inference`."""
    sizes, context = sizes_of_context(model, follows, sources, targets), model.context
    if inference == "sentence":
        sizes = np.zeros_like(sizes)
    elif inference == "document" and context.kind in ("concat", "anchored"):
        lengths = model.lengths(sources)[:, None]
        chunks = chunk_sizes(follows, lengths, context.sentences, context.max_tokens)
        sizes = np.minimum(sizes, ranges(0, chunks))
    return [window_at(sources, targets, row, size) for row, size in enumerate(sizes.tolist())]


def item_windows(
    model: Model, sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]
) -> list[Window]:
    """The window of the last pair of each item, whose other pairs are its context."""
    sizes = np.array([len(item) for item in sources], np.int64)
    windows = windows_of(model, ranges(0, sizes) > 0, [*chain(*sources)], [*chain(*targets)])
    return [windows[end - 1] for end in np.cumsum(sizes)]


def item_sources(
    model: Model, items: Sequence[Sequence[str]], inference: Inference, language: str
) -> list[list[str]]:
    """The sentences to translate for each item, so that its last source has all its context.

    An item that is longer than a chunk is cut at its start, and so it still ends a chunk.
    """
    split, passages = partial(sentences_as_written, language=language), []
    for *context, source in items:
        before = [sentence for text in context for sentence in split(text)]
        # In a chunk, each further sentence of the source takes the place of one of the context.
        taken = len(split(source)[1:]) if inference == "document" else 0
        passages.append([*before[max(len(before) - model.context.preceding + taken, 0) :], source])
    sizes = np.array([len(passage) for passage in passages], np.int64)
    follows, last = ranges(0, sizes) > 0, np.cumsum(sizes) - 1
    fitting = sizes_of_context(model, follows, [*chain(*passages)])[last]
    return [passage[-size - 1 :] for passage, size in zip(passages, fitting, strict=True)]


def with_needed_context(
    model: Model, sentences: Sequence[Sentence], own_rows: Container[int], inference: Inference
) -> list[Sentence]:
    """The sentences of a call's own rows, after only as much given context as bears on them."""
    context, needed = model.context, list[Sentence]()
    for _, group in groupby(sentences, lambda sentence: sentence.document):
        document = list(group)
        wanted = [x for x in document if x.row in own_rows]
        before = [x for x in document if x.row not in own_rows and x.masked.source]
        if wanted and before and context.preceding and inference != "sentence":
            if inference == "revised" and not context.multi_encoder:
                needed += _back_to_known(before, context.preceding)
            else:
                needed += _fitting(model, before[-context.preceding :], wanted[0])
        needed += wanted
    return needed


def _back_to_known(before: list[Sentence], reach: int) -> list[Sentence]:
    """The sentences from the last run of `reach` known ones on, which are all that matter."""
    for start in reversed(range(len(before) - reach + 1)):
        if all(sentence.known for sentence in before[start : start + reach]):
            return before[start:]
    return before


def _fitting(model: Model, before: list[Sentence], first: Sentence) -> list[Sentence]:
    """The last of the sentences `before` that fit in a chunk together with the `first` one."""
    sources = [sentence.masked.source for sentence in (*before, first)]
    # The translation of the first is taken to be as long as its source.
    targets = [*(sentence.known for sentence in before), first.masked.source]
    size = sizes_of_context(model, np.arange(len(sources)) > 0, sources, targets)[-1]
    return before[len(before) - size :]
