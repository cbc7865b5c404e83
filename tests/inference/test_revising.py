"""Revising, against a slow loop that follows the method's definition word for word."""

from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pytest
import torch

from docxfer.inference.model import Alternative, MinimalPair, Reading, Window
from docxfer.inference.revising import Reviser, _edits
from docxfer.inference.transformer_model import TransformerModel
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.model.positions import sinusoids
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Revising
from tests.inference.scripted import RuleModel

DRAFT = "a b c d"
KINDS = ["concat", "anchored", "multi-encoder", "joined"]
LIMITS = Revising("any", least_gain=0.2, least_alone=-2, least_probability=0.2, most_disputes=5)
RANDOM = np.random.default_rng(0)
SOURCES = Ragged.of([RANDOM.integers(5, 16, RANDOM.integers(1, 4)) for _ in range(14)])
FOLLOWS = np.arange(14) % 9 > 0
TEXTS = [" ".join(map(str, tokens)) for tokens in SOURCES.tolist()]
PAIR = ("zh", "ja")  # Every toy word is a number, and for this pair numbers are not compared.


def searcher_for(toy, kind, batch_tokens=999):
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
    return Searcher(toy.system(model), 0, search, batch_tokens), model


def revised(searcher, kind, count=14, known=()):
    """The first sentences' final texts and revisions. Some may have `known` translations."""
    model = TransformerModel(searcher, Context(3, 99, kind))
    drafts = model.write(TEXTS[:count])
    fixed = np.array([draft.cut or row < len(known) for row, draft in enumerate(drafts)])
    reviser = Reviser(model, TEXTS[:count], FOLLOWS[:count], PAIR, LIMITS)
    found = reviser.revise([*known, *(draft.text for draft in drafts[len(known) :])], fixed)
    return [x.text for x in found], [x.revisions for x in found]


def slow_revision(toy, searcher, model, kind, sources, earlier):
    """Revise the last of `sources`, scoring every possible next token in a pass of its own."""
    source, one = Ragged.of(sources[-1:]), np.ones(1, int)

    def next_token_scores(prefix, size):
        def joined(runs):
            sentences = Ragged.of([sentence for run in runs for sentence in run])
            return join(sentences, np.array([*map(len, runs)]), toy.symbols, kind)

        before, context = sources[len(sources) - 1 - size : -1], None
        if kind == "multi-encoder":
            before, size, context = [], 0, joined([before] * 16)
        targets = joined([[*earlier[len(earlier) - size :], [*prefix, x]] for x in range(16)])
        samples = Samples(
            np.zeros(16, int), joined([[*before, sources[-1]]] * 16), targets, context
        )
        skip = targets.lengths - len(prefix) - 2
        ends = samples.target.offsets[1:] - 1  # Each sample stops at the token in question.
        cut = Ragged(np.delete(samples.target.values, ends), samples.target.offsets - np.arange(17))
        samples = replace(samples, target=cut)
        return token_scores(model, samples, toy.symbols, 9999, skip=skip + len(prefix)).values

    def dispute(prefix, written):
        in_context, alone = next_token_scores(prefix, len(earlier)), next_token_scores(prefix, 0)
        best = int(in_context.argmax())
        margin, margin_alone = (scores[best] - scores[written] for scores in (in_context, alone))
        is_disputed = margin > 0 and margin - margin_alone > LIMITS.least_gain
        is_sure = np.exp(in_context[best]) > LIMITS.least_probability
        return is_disputed, best, is_sure, margin_alone > LIMITS.least_alone

    [alone] = searcher.search(source, one)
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
            [rest] = searcher.search(source, one, prefixes=Ragged.of([[*prefix, best]]))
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
    searcher, model = searcher_for(toy, kind)
    reach, sources, expected, start = Context(3, 99, kind).preceding, SOURCES.tolist(), [], 0
    for row in range(len(sources)):
        start = max(start, row - reach) if FOLLOWS[row] else row
        expected += [
            slow_revision(toy, searcher, model, kind, sources[start : row + 1], expected[start:])
        ]
    texts, revisions = revised(searcher, kind)
    assert texts == [*map(searcher.system.vocabulary.decode, expected)]
    assert sum(map(bool, revisions)) >= 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_chat_comes_out_the_same_turn_by_turn_as_all_at_once(toy, kind):
    (searcher, _), turns = searcher_for(toy, kind), []
    for row in range(9):
        turns += revised(searcher, kind, row + 1, turns)[0][-1:]
    assert turns == revised(searcher, kind)[0][:9]


@pytest.mark.parametrize("kind", KINDS)
def test_the_batch_makes_no_difference(toy, kind):
    together, singly = (revised(searcher_for(toy, kind, size)[0], kind)[0] for size in (999, 1))
    assert together == singly


def test_shut_gates_leave_the_drafts_unchanged(toy):
    searcher, model = searcher_for(toy, "anchored")
    drafts = toy.texts(searcher.translate(SOURCES, FOLLOWS, "sentence", Context(1, 1)))
    assert revised(searcher, "anchored")[0] != drafts
    for gate in (*model.in_source.gates, *model.in_target.gates):
        gate.bias.data.fill_(-1000)
    texts, revisions = revised(searcher, "anchored")
    assert (texts, any(revisions)) == (drafts, False)


def scripted(rest, *alternatives, edits="any"):
    """A reviser of "a b c d", in which context finds `alternatives`. A rewrite ends in `rest`."""
    model = RuleModel()
    model.alternatives = lambda windows: [[*alternatives] * (x.target == DRAFT) for x in windows]
    model.write = lambda _, prefixes: [Translation(f"{x} {rest}", cut=not rest) for x in prefixes]
    return Reviser(
        model, ["source"] * 2, np.arange(2) > 0, ("en", "fr"), Revising(edits, least_gain=1)
    )


def x_for_b(margin, alone, is_firm=True):
    return Alternative(DRAFT, 1, "a x", margin, alone, is_firm)


@pytest.mark.parametrize(
    ("margin", "alone", "rest", "expected"),
    [
        (0.5, -0.6, "c d", "a x c d"),
        (0.5, -0.4, "c d", DRAFT),  # Context adds only 0.9 nats.
        (0.5, -4.1, "c d", DRAFT),  # Without context, x is no fair translation.
        (0.5, -0.6, "e f", "a x e f"),
        (0.5, -0.6, "e f g", DRAFT),  # Four words in a row would change.
        (0.5, -0.6, "", DRAFT),  # The rewrite does not come to an end.
    ],
)
def test_a_rewrite_needs_both_guards_and_must_be_small(toy, margin, alone, rest, expected):
    found = scripted(rest, x_for_b(margin, alone)).revise([DRAFT] * 2, np.zeros(2, bool))
    assert toy.texts(found) == [DRAFT, expected]


@pytest.mark.parametrize(
    ("is_firm", "others", "expected"), [(True, 2, "a x c d"), (True, 3, DRAFT), (False, 0, DRAFT)]
)
def test_context_must_be_sure_and_must_not_dispute_the_whole_draft(is_firm, others, expected):
    disputes = [Alternative(DRAFT, at, DRAFT[:at] + " x", 1.0, -9.0, False) for at in (0, 3, 5)]
    reviser = scripted("c d", x_for_b(1.0, -1.0, is_firm), *disputes[:others])
    assert reviser.revise([DRAFT] * 2, np.zeros(2, bool))[1].text == expected


@pytest.mark.parametrize(
    ("prefix", "rewrite", "is_kept"),
    [
        ("Puis elle", "Puis elle est lourde, Paul.", True),
        ("Puis il est lourde", "Puis il est lourde, Paul.", True),
        ("Puis cela", "Puis cela est lourd, Paul.", False),
        ("Puis il est lé", "Puis il est léger, Paul.", False),
        ("Puis elle", "Puis elle est légère, Paul.", False),
        ("Puis elle", "Puis elle est lourde, Paul !", False),
        ("Puis elle", "Puis elle est lourde, Paula.", False),
    ],
)
def test_under_grammar_context_only_chooses_among_forms(prefix, rewrite, is_kept):
    draft, model = "Puis il est lourd, Paul.", RuleModel(lambda _: rewrite)
    model.alternatives = lambda windows: [
        [Alternative(draft, 4, prefix, 1.0, -1.0)] * (x.target == draft) for x in windows
    ]
    for edits, expected in ("any", rewrite), ("grammar", rewrite if is_kept else draft):
        reviser = Reviser(model, ["Paul"] * 2, np.arange(2) > 0, ("en", "fr"), Revising(edits))
        assert reviser.revise([draft] * 2, np.zeros(2, bool))[1].text == expected


@pytest.mark.parametrize(("alone", "expected"), [(0.0, "Elle dort."), (2.0, "Il dort.")])
def test_the_rival_of_a_minimal_pair_must_win_because_of_context(alone, expected):
    model = RuleModel(lambda _: "Elle dort.")
    model.read = lambda windows, pairs, _: [
        Reading([], [Alternative(x.target, 0, y.rival, 3.0, alone) for y in own if y.end == 2])
        for x, own in zip(windows, pairs, strict=True)
    ]
    reviser = Reviser(model, ["It sleeps."] * 2, np.arange(2) > 0, ("en", "fr"), Revising())
    assert reviser.revise(["Il dort."] * 2, np.zeros(2, bool))[1].text == expected


@pytest.mark.parametrize("kind", KINDS)
def test_minimal_pairs_get_the_margins_that_scoring_both_sides_gives(toy, kind):
    model = TransformerModel(searcher_for(toy, kind)[0], Context(3, 99, kind))
    window = Window("5 6", "7 8 9 5", (("6", "9 9"),))
    pairs = [MinimalPair(x, x + 1, str(y), x + 3) for x in (0, 2, 4) for y in range(10, 16)]

    def margin(pair, window):
        sides = [window._replace(target=text) for text in pair.beginnings(window.target)]
        own, rival = (sum(row[:-1]) for row in model.score_tokens(sides).tolist())
        return rival - own

    both = [(margin(x, window), margin(x, window._replace(context=()))) for x in pairs]
    expected = [margins for margins in both if margins[0] > 0.5]
    [reading] = model.read([window], [pairs], Revising(least_margin=0.5))
    assert 0 < len(expected) < len(pairs)
    assert np.allclose([(x.margin, x.margin_alone) for x in reading.rivals], expected, atol=1e-3)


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
    def alternatives(windows):  # Context wants a sentence to differ from the one before it.
        reads.extend(windows)
        same = [window.target == window.context[-1][1] == "a" for window in windows]
        return [[Alternative("a", 0, "b", 2.0, -1.0)] if is_same else [] for is_same in same]

    model, reads = RuleModel(), []
    model.context, model.alternatives = Context(2, 99), alternatives
    reviser = Reviser(model, ["a"] * 100, np.arange(100) > 0, ("en", "fr"), LIMITS)
    assert toy.texts(reviser.revise(["a"] * 100, np.zeros(100, bool))) == ["a", "b"] * 50
    assert len(reads) < 500
