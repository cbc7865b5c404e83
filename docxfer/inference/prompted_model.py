"""A decoder-only language model as a `Model`. Earlier sentences are earlier turns of a dialogue.

Each of the model's turns is begun for it, with the name of the target language. That leaves no
room for a preamble, and `first_line` removes whatever else is no translation.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch

from docxfer.inference.continuations import Rival, Sample, Scored, left_padded, score_samples
from docxfer.inference.model import Alternative, MinimalPair, Reading, Spelling, Window, too_long
from docxfer.inference.windows import sizes_of_context, window_at
from docxfer.method.batches.ragged import Array, common_prefix
from docxfer.method.batches.samples import by_budget
from docxfer.method.batches.vocabulary import one_line
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Revising, SearchedInference
from docxfer.method.speed.memory import in_batches
from docxfer.models.language_model import LanguageModel
from docxfer.support.languages import name_of
from docxfer.support.progress import progress

INSTRUCTION = "Translate this {source} text into {target}, one sentence at a time."
_LENGTH_RATIO = 3  # A translation may have so many tokens for each of its source's,
_SPARE_TOKENS = 16  # and so many more.
_REASONING = re.compile(r"<think>.*?(?:</think>|$)|^.*</think>", re.S)


@dataclass(frozen=True)
class PromptedModel:
    """`Model` describes its methods."""

    model: LanguageModel
    pair: tuple[str, str]
    instruction: str
    sentences: int  # the most sentences of a dialogue, with the one that is asked for
    beam: int
    batch_tokens: int

    @property
    def context(self) -> Context:
        # A source and its longest translation must fit, and so must the instruction.
        return Context(self.sentences, min(self.model.positions // 5, 1024), "joined")

    def write(self, sources: Sequence[str], prefixes: Sequence[str] = ()) -> list[Translation]:
        return self._write([*map(Window, sources, prefixes or [""] * len(sources))])

    def write_documents(
        self,
        sources: Sequence[str],
        follows: Array,
        inference: SearchedInference,
        known: Sequence[str],
    ) -> list[Translation]:
        """Each sentence is written after the ones before it, and all documents advance together."""
        found, texts = [*map(Translation, known)], list(known)
        sizes, numbers = sizes_of_context(self, follows, sources), np.arange(len(sources))
        positions = numbers - np.maximum.accumulate(np.where(follows, 0, numbers))
        for position in np.unique(positions):
            rows = [row for row in np.flatnonzero(positions == position).tolist() if not known[row]]
            windows = [window_at(sources, texts, row, sizes[row]) for row in rows]
            for row, written in zip(rows, self._write(windows), strict=True):
                found[row], texts[row] = written, written.text
        return found

    def score(self, windows: Sequence[Window]) -> list[float]:
        """Neighbours that differ only in their target are scored as rivals of the first."""
        self.check_lengths([text for window in windows for text in window[:2]])
        samples = []
        for prompt, group in groupby(self._samples(windows), lambda sample: sample.prompt):
            first, *others = (sample.target for sample in group)
            samples.append(Sample(prompt, first, [_rival(first, other) for other in others]))
        return [
            float(found.scores.sum() + margin)
            for found in score_samples(self.model.module, samples, self.batch_tokens)
            for margin in (0, *found.margins)
        ]

    def read(
        self, windows: Sequence[Window], pairs: Sequence[Sequence[MinimalPair]], limits: Revising
    ) -> list[Reading]:
        module, samples = self.model.module, self._samples(windows, pairs)
        scored = score_samples(module, samples, self.batch_tokens, limits.least_margin)
        found = [
            self._preferred(*parts, limits)
            for parts in zip(windows, pairs, samples, scored, strict=True)
        ]
        # Only what the model prefers in context is weighed again, without the context.
        doubted = [row for row, own in enumerate(found) if own and windows[row].context]
        alone = self._samples([windows[row]._replace(context=()) for row in doubted])
        again = [
            sample._replace(rivals=[rival for rival, _, _ in found[row]])
            for row, sample in zip(doubted, alone, strict=True)
        ]
        for row, own in zip(doubted, score_samples(module, again, self.batch_tokens), strict=True):
            found[row] = [
                (rival, alternative._replace(margin_alone=margin), is_token)
                for (rival, alternative, is_token), margin in zip(
                    found[row], own.margins.tolist(), strict=True
                )
            ]
        return [
            Reading(*([x for _, x, is_token in own if is_token == kind] for kind in (True, False)))
            for own in found
        ]

    def lengths(self, texts: Sequence[str], *, target: bool = False) -> Array:
        return np.array([*map(len, self.model.encode(texts) if texts else ())], np.int64)

    def check_lengths(self, texts: Sequence[str], *, target: bool = False) -> None:
        for text, length in zip(texts, self.lengths(texts), strict=True):
            if length >= self.context.max_tokens:
                raise too_long(text, length, self.context.max_tokens)

    def spelling(self, char: str) -> Spelling:
        return "token" if char in self.model.decode(self.model.encode([char])[0]) else "none"

    def _prompt(self, window: Window) -> str:
        """The dialogue, up to the label after which the target stands."""
        source, target = map(name_of, self.pair)
        text, turns = self.model.as_text, []
        for earlier, translation in window.context:
            turns += [f"{source}: {text(earlier)}", f"{target}: {text(translation)}"]
        turns += [f"{source}: {text(window.source)}", f"{target}:"]
        instruction = self.instruction.replace("{source}", source).replace("{target}", target)
        return self.model.prompt([f"{instruction}\n\n{turns[0]}".lstrip(), *turns[1:]])

    def _samples(
        self, windows: Sequence[Window], pairs: Sequence[Sequence[MinimalPair]] = ()
    ) -> list[Sample]:
        """A target is tokenised together with its prompt, as the model has seen text."""
        samples = []
        for window, own in zip(windows, pairs or [()] * len(windows), strict=True):
            text = self._prompt(window)
            answers = [window.target, *(x for pair in own for x in pair.beginnings(window.target))]
            texts = [text, *(f"{text} {self.model.as_text(x)}".rstrip(" ") for x in answers)]
            prompt, *encoded = self.model.encode(texts)
            prompt = common_prefix([prompt, *encoded])
            target, *sides = (tokens[len(prompt) :] for tokens in encoded)
            rivals = [*map(_rival, sides[::2], sides[1::2])]
            samples.append(Sample(prompt, [*target, self.model.end], rivals))
        return samples

    def _preferred(
        self,
        window: Window,
        pairs: Sequence[MinimalPair],
        sample: Sample,
        scored: Scored,
        limits: Revising,
    ) -> list[tuple[Rival, Alternative, bool]]:
        """What the model would rather write, and whether that is a token or a minimal pair."""
        decode, target, found = self.model.decode, sample.target, []
        for index in np.flatnonzero(scored.best != target).tolist():
            token, margin = (
                int(scored.best[index]),
                scored.best_scores[index] - scored.scores[index],
            )
            before, prefix = (
                decode(x).lstrip() for x in (target[:index], [*target[:index], token])
            )
            is_text = prefix != before and "\n" not in prefix and not prefix.endswith("\ufffd")
            is_likely = np.exp(scored.best_scores[index]) > limits.least_probability
            is_firm = bool(is_text and is_likely and index < len(target) - 1)
            whole = decode(target[:-1]).lstrip()
            alternative = Alternative(whole, len(before), prefix, margin, margin, is_firm)
            found.append((Rival(index, index + 1, [token]), alternative, True))
        if not any(alternative.is_firm for _, alternative, _ in found):
            found = []
        for pair, rival, margin in zip(pairs, sample.rivals, scored.margins.tolist(), strict=True):
            if margin > limits.least_margin:
                found.append((rival, pair.as_alternative(window.target, margin, margin), False))
        return found

    @torch.inference_mode()
    def _write(self, windows: Sequence[Window]) -> list[Translation]:
        """Each window's target is the forced beginning of its translation."""
        self.check_lengths([window.source for window in windows])
        samples = self._samples(windows)
        prompts = [[*sample.prompt, *sample.target[:-1]] for sample in samples]
        sizes = np.array([*map(len, prompts)], np.int64)
        limits = _LENGTH_RATIO * self.lengths([x.source for x in windows]) + _SPARE_TOKENS
        found: dict[int, Translation] = {}

        def write(rows: Array) -> None:
            batch = [windows[row] for row in rows]
            written = self._generate(batch, [prompts[row] for row in rows], limits[rows])
            for row, window, tokens in zip(rows.tolist(), batch, written, strict=True):
                text, is_whole = self._answer(window, tokens[: limits[row]])
                found[row] = Translation(text or window.source, cut=not (text and is_whole))
            bar.update(len(rows))

        with progress("Translating", len(windows), "sentences") as bar:
            batches = by_budget(sizes * self.beam, self.batch_tokens)
            in_batches(batches, write, None, self.model.module.device)
        return [found[row] for row in range(len(windows))]

    def _generate(
        self, windows: Sequence[Window], prompts: Sequence[list[int]], limits: Array
    ) -> list[list[int]]:
        module, ends = self.model.module, self._ends
        tokens, mask = left_padded(prompts, module.device)
        width = tokens.shape[1]

        def is_done(so_far: Any, *_: Any, **__: Any) -> Any:
            rows = so_far[:, width:].tolist()
            owners = [index * len(windows) // len(rows) for index in range(len(rows))]
            done = [
                len(row) >= limits[owner] or self._answer(windows[owner], row)[1]
                for owner, row in zip(owners, rows, strict=True)
            ]
            return torch.tensor(done, device=so_far.device)

        written = module.generate(
            input_ids=tokens,
            attention_mask=mask.long(),
            num_beams=self.beam,
            max_new_tokens=max(min(int(limits.max()), self.model.positions - width), 1),
            eos_token_id=ends,
            pad_token_id=ends[0],
            suppress_tokens=sorted({*self.model.symbols.values()} - {*ends}) or None,
            stopping_criteria=[is_done],
        )
        return list(written[:, width:].tolist())

    def _answer(self, window: Window, tokens: list[int]) -> tuple[str, bool]:
        """The translation in `tokens`, after its forced beginning, and whether it is whole."""
        end = next((index for index, token in enumerate(tokens) if token in self._ends), None)
        # A token is decoded after another, because the first token of a text may lose its space.
        [before] = self.model.encode(["a"])
        rest = self.model.decode([*before, *tokens[:end]])[len(self.model.decode(before)) :]
        return first_line(window.source, window.target.rstrip() + rest + "\n" * (end is not None))

    @property
    def _ends(self) -> list[int]:
        """Without a chat template, a turn ends at the line break that `first_line` finds."""
        ends = self.model.end, self.model.tokeniser.eos_token_id
        return [token for token in ends if token in self.model.symbols.values()] or [self.model.end]


def first_line(source: str, answer: str) -> tuple[str, bool]:
    """The translation in a model's `answer`, and whether its line has ended.

    Reasoning and blank lines are passed over. So is a preamble, which is a line that ends in a
    colon although the source does not.
    """
    *lines, unfinished = _REASONING.sub("", answer).split("\n")
    filled = [one_line(line) for line in lines if line.strip()]
    has_colon = source.rstrip().endswith((":", "："))
    own = [line for line in filled if has_colon or not line.endswith((":", "："))]
    return (own[0], True) if own else (one_line(unfinished) or "".join(filled[-1:]), False)


def _rival(own: list[int], other: list[int]) -> Rival:
    """`other` as a rival of `own`. It keeps a token, even if it is only the beginning of `own`."""
    start = len(common_prefix([own, other[:-1]]))
    return Rival(start, len(own), other[start:])
