"""Revising, against a slow loop that follows the method's definition word for word."""

from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pytest
import torch

from docxfer.method.batches.passages import Passages
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import join
from docxfer.method.model.positions import sinusoids
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.decoder import Decoder
from docxfer.method.search.preferences import Preference
from docxfer.method.search.revising import Reviser, Revision, _edits
from docxfer.method.search.scoring import token_scores
from docxfer.method.settings import Context, Revising

KINDS = ["concat", "anchored", "multi-encoder", "joined"]
LIMITS = Revising(least_gain=0.2, least_alone=-2, least_probability=0.2, most_disputes=5)
RANDOM = np.random.default_rng(0)
SOURCES = Ragged.of([RANDOM.integers(5, 16, RANDOM.integers(1, 4)) for _ in range(14)])
FOLLOWS = np.arange(14) % 9 > 0


def decoder_for(toy, kind, batch_tokens=999):
    """A random model whose attention is strong, and which tends to end after a few tokens."""
    shape = {"multi_encoder": kind == "multi-encoder", "gate_reach": 2 * (kind == "anchored")}
    model = toy.model(2, tied=False, output_bias=True, **shape)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight *= 2 if "attention" in name or name == "output.weight" else 1
        for gate in (*model.in_source.gates, *model.in_target.gates):
            if gate.reach:
                gate.bias.fill_(1)
        if model.context:
            model.context.gate.bias.fill_(-1)
        model.output_bias[[0, 1, 3, 4]] = -30
        model.words.weight *= 0.5
        positions = sinusoids(model.architecture, 8, model.words.weight)
        model.output.weight[2] = positions[5:].mean(0) - positions[:3].mean(0)
    search = replace(toy.search, beam=2, revising=LIMITS)
    return Decoder(toy.system(model), 0, search, batch_tokens), model


def revised(decoder, kind, sources=SOURCES, follows=FOLLOWS, known=()):
    """The final texts and their revisions. The first sentences may have `known` translations."""
    drafts = decoder.translate(sources, follows, "sentence", Context(1, 1))
    fixed = drafts.cut | (np.arange(len(sources)) < len(known))
    reviser = decoder.reviser(sources, follows, Context(3, 99, kind))
    return reviser.revise([*known, *drafts.texts[len(known) :]], fixed)


def slow_revision(toy, decoder, model, kind, sources, earlier):
    """Revise the last of `sources`, scoring every possible next token in a pass of its own."""
    source, one = Ragged.of(sources[-1:]), np.ones(1, int)

    def next_token_scores(prefix, size):
        targets = Ragged.of([*earlier, *([*prefix, token] for token in range(16))])
        rows = len(earlier) + np.arange(16)
        ends, sizes = np.full(16, len(earlier)), np.full(16, size)
        passages = Passages(
            Ragged.of([*sources[:-1], *sources[-1:] * 16]), targets, rows, ends, sizes
        )
        samples, skip = passages.samples(0, toy.symbols, kind)
        ends = samples.target.offsets[1:] - 1  # Each sample stops at the token in question.
        cut = Ragged(np.delete(samples.target.values, ends), samples.target.offsets - np.arange(17))
        samples = replace(samples, target=cut)
        return token_scores(model, samples, toy.symbols, 9999, skip=skip + len(prefix)).values

    def dispute(prefix, written):
        in_context, alone = next_token_scores(prefix, len(earlier)), next_token_scores(prefix, 0)
        best = int(in_context.argmax())
        lead, lead_alone = (scores[best] - scores[written] for scores in (in_context, alone))
        is_disputed = lead > 0 and lead - lead_alone > LIMITS.least_gain
        is_sure = np.exp(in_context[best]) > LIMITS.least_probability
        return is_disputed, best, is_sure, lead_alone > LIMITS.least_alone

    [alone] = decoder.search(source, one)
    draft, is_whole = alone.tokens[:-1], alone.finished
    if not earlier or not is_whole:
        return draft
    if sum(dispute(draft[:at], x)[0] for at, x in enumerate(alone.tokens)) > LIMITS.most_disputes:
        return draft
    tokens, position = draft, 0
    while position < len(tokens):
        prefix = tokens[:position]
        is_disputed, best, is_sure, is_fair = dispute(prefix, tokens[position])
        if is_disputed and best > 3 and is_sure and is_fair:
            [rest] = decoder.search(source, one, begun=Ragged.of([[*prefix, best]]))
            rewrite = [*prefix, best, *rest.tokens[:-1]]
            edits = SequenceMatcher(None, draft, rewrite, False).get_opcodes()
            sizes = [
                max(b - a, d - c) + (tag != "replace" and b < len(draft))
                for tag, a, b, c, d in edits
                if tag != "equal"
            ]
            if rest.finished and max(sizes, default=0) <= LIMITS.most_words:
                tokens = rewrite
        position += 1
    return tokens


@pytest.mark.parametrize("kind", KINDS)
def test_the_rounds_give_what_a_loop_over_the_sentences_gives(toy, kind):
    decoder, model = decoder_for(toy, kind)
    reach, sources, expected, start = Context(3, 99, kind).preceding, SOURCES.tolist(), [], 0
    for row in range(len(sources)):
        start = max(start, row - reach) if FOLLOWS[row] else row
        expected += [
            slow_revision(toy, decoder, model, kind, sources[start : row + 1], expected[start:])
        ]
    texts, revisions = revised(decoder, kind)
    assert texts == [*map(decoder.vocabulary.decode, expected)]
    assert sum(map(bool, revisions)) >= 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_chat_comes_out_the_same_turn_by_turn_as_all_at_once(toy, kind):
    (decoder, _), turns = decoder_for(toy, kind), []
    for row in range(9):
        rows = np.arange(row + 1)
        turns += revised(decoder, kind, SOURCES.take(rows), FOLLOWS[rows], turns)[0][-1:]
    assert turns == revised(decoder, kind)[0][:9]


@pytest.mark.parametrize("kind", KINDS)
def test_the_batch_makes_no_difference(toy, kind):
    together, singly = (revised(decoder_for(toy, kind, size)[0], kind)[0] for size in (999, 1))
    assert together == singly


def test_shut_gates_leave_the_drafts_unchanged(toy):
    decoder, model = decoder_for(toy, "anchored")
    drafts = decoder.translate(SOURCES, FOLLOWS, "sentence", Context(1, 1)).texts
    assert revised(decoder, "anchored")[0] != drafts
    for gate in (*model.in_source.gates, *model.in_target.gates):
        gate.bias.data.fill_(-1000)
    texts, revisions = revised(decoder, "anchored")
    assert (texts, any(revisions)) == (drafts, False)


@pytest.mark.parametrize("kind", ["concat", "anchored", "joined"])
def test_no_source_is_encoded_twice_with_the_same_context(toy, kind, monkeypatch):
    (decoder, _), encoded, real = decoder_for(toy, kind), [], Transformer.encode
    drafts = decoder.translate(SOURCES, FOLLOWS, "sentence", Context(1, 1)).texts
    monkeypatch.setattr(Transformer, "encode", lambda *a: encoded.append(a) or real(*a))
    reviser = decoder.reviser(SOURCES, FOLLOWS, Context(3, 99, kind))
    first = reviser.revise(drafts, np.zeros(14, bool))
    encoded.clear()
    assert reviser.revise(drafts, np.zeros(14, bool)) == first
    assert (encoded, any(first[1])) == ([], True)


def test_an_anchored_passage_is_read_as_part_of_the_next(toy):
    text = Ragged.of([[5], [6, 7], [8], [9], [10], [11]])
    passages = Passages.within(text, text, np.arange(6) % 4 > 0, Context(3, 99))
    passages = passages.take(np.array([1, 2, 3, 5]))
    samples, skip = passages.shared_samples(0, toy.symbols, "anchored")
    assert samples.target.tolist() == [[5, 2, 6, 7, 2, 8, 2], [6, 7, 2, 8, 2, 9, 2], [10, 2, 11, 2]]
    assert skip.tolist() == [2, 5, 2]
    assert len(passages.shared_samples(0, toy.symbols, "concat")[0]) == 4


def scripted(toy, lead, alone, rest):
    """A reviser whose context prefers 9 to the second token of a translation."""

    def read(passages):
        wording = [passages.target[row][1] for row in passages.rows]
        return [[] if token == 9 else [Preference(1, 9, lead, alone)] for token in wording]

    vocabulary = toy.system(None).vocabulary
    finish = lambda sources, _: [rest] * len(sources)  # noqa: E731
    sources, follows, limits = Ragged.of([[5], [5]]), np.arange(2) > 0, Revising(1, -4, 3)
    return Reviser(sources, follows, Context(2, 99), vocabulary, read, finish, limits)


@pytest.mark.parametrize(
    ("lead", "alone", "rest", "expected"),
    [
        (0.5, -0.6, [7, 8], "5 9 7 8"),
        (0.5, -0.4, [7, 8], "5 6 7 8"),  # Context adds only 0.9 nats.
        (0.5, -4.1, [7, 8], "5 6 7 8"),  # Without context, 9 is no fair translation.
        (0.5, -0.6, [10, 11], "5 9 10 11"),
        (0.5, -0.6, [10, 11, 12], "5 6 7 8"),  # Four words in a row would change.
        (0.5, -0.6, None, "5 6 7 8"),  # The rewrite does not come to an end.
    ],
)
def test_a_rewrite_needs_both_guards_and_must_be_small(toy, lead, alone, rest, expected):
    texts, _ = scripted(toy, lead, alone, rest).revise(["5 6 7 8"] * 2, np.zeros(2, bool))
    assert texts == ["5 6 7 8", expected]


@pytest.mark.parametrize(
    ("is_firm", "others", "expected"),
    [(True, 2, "5 9 7 8"), (True, 3, "5 6 7 8"), (False, 0, "5 6 7 8")],
)
def test_context_must_be_sure_and_must_not_dispute_the_whole_draft(toy, is_firm, others, expected):
    disputes = [Preference(position, 9, 1.0, -9.0, is_firm=False) for position in (0, 2, 3)]
    found = [Preference(1, 9, 1.0, -1.0, is_firm), *disputes[:others]]
    reviser = replace(scripted(toy, 0, 0, [7, 8]), read=lambda passages: [found])
    assert reviser.revise(["5 6 7 8"] * 2, np.zeros(2, bool))[0][1] == expected


def test_a_review_names_the_word_and_changes_nothing(toy):
    found = scripted(toy, 0.5, -1.5, [10, 11, 12, 13]).review(["5 6 7 8"] * 2)
    assert found == [[], [Revision("6", "9", 2.0)]]


def test_joined_sentences_have_nothing_between_them(toy):
    joined = join(Ragged.of([[5, 6], [7], [8]]), np.array([2, 0, 1]), toy.symbols, "joined")
    assert joined.tolist() == [[5, 6, 7, 2], [2], [8, 2]]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("他们来了。", "她们来了。", [(" 他", " 她")]),
        ("그는 왔다.", "그녀는 왔다.", [(" 그는", " 그녀는")]),
        ("แมวนอนบนเตียง", "แมวนอน", [("บนเตียง", "")]),
        ("le chat dort", "le petit chat dort", [(" chat", " petit chat")]),
    ],
)
def test_edits_are_counted_in_the_words_of_each_script(before, after, expected):
    assert [tuple(map("".join, edit)) for edit in _edits(before, after)] == expected


def test_a_change_that_passes_through_a_whole_document_costs_linear_work(toy):
    reads = []

    def read(passages):  # Context wants a sentence to begin as the one before it does not.
        reads.extend(passages.rows)
        pairs = zip(passages.rows, passages.context_ends - 1, strict=True)
        same = [passages.target[row][0] == passages.target[last][0] == 5 for row, last in pairs]
        return [[Preference(0, 6, 2.0, -1.0)] if objects else [] for objects in same]

    vocabulary, sources = toy.system(None).vocabulary, Ragged.of([[5]] * 100)
    finish = lambda sources, _: [[]] * len(sources)  # noqa: E731
    reviser = Reviser(sources, np.arange(100) > 0, Context(2, 99), vocabulary, read, finish, LIMITS)
    assert reviser.revise(["5"] * 100, np.zeros(100, bool))[0] == ["5", "6"] * 50
    assert len(reads) < 500
