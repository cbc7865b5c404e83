"""The packed Transformer against torch's own layers, and against itself on one sample at a time."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples
from docxfer.method.search.scoring import candidate_scores, token_scores
from docxfer.method.settings import Context
from docxfer.method.speed.dropout import Dropout
from docxfer.method.speed.linear import Linear


def torch_layer(ours, pre_norm):
    """One of our layers as torch's, with the same weights."""
    decodes = hasattr(ours, "source_attention")
    kind = nn.TransformerDecoderLayer if decodes else nn.TransformerEncoderLayer
    layer = kind(32, 2, 128, 0.0, norm_first=pre_norm)
    attentions = [(layer.self_attn, [ours.attention.project], ours.attention.output)]
    if decodes:
        cross = ours.source_attention
        attentions.append((layer.multihead_attn, [cross.query, cross.key_value], cross.output))
    for theirs, projections, output in attentions:
        theirs.in_proj_weight.data = torch.cat([one.weight for one in projections])
        theirs.in_proj_bias.data = torch.cat([one.bias for one in projections])
        theirs.out_proj.load_state_dict(output.state_dict())
    layer.linear1.load_state_dict(ours.feed_forward[0].state_dict())
    layer.linear2.load_state_dict(ours.feed_forward[2].state_dict())
    return layer


def plain_scores(model, language, source, target):
    def embed(words):
        angles = [
            [place / 10_000 ** (pair / 16) for pair in range(16)] for place in range(len(words))
        ]
        return words * math.sqrt(32) + torch.cat(
            [torch.tensor(angles).sin(), torch.tensor(angles).cos()], 1
        )

    pre_norm, words = model.architecture.pre_norm, model.words.weight
    memory, states = (
        embed(words[source] + model.languages.weight[language]),
        embed(words[[1, *target[:-1]]]),
    )
    for layer in model.encoder:
        memory = torch_layer(layer, pre_norm)(memory)
    future = nn.Transformer.generate_square_subsequent_mask(len(target))
    for layer in model.decoder:
        states = torch_layer(layer, pre_norm)(states, model.encoder_norm(memory), future)
    return (
        (model.decoder_norm(states) @ words.T).log_softmax(1)[range(len(target)), target].tolist()
    )


@pytest.mark.parametrize("pre_norm", [True, False])
def test_scores_match_torchs_transformer(toy, pre_norm):
    model, samples = toy.model(pre_norm=pre_norm), toy.samples([3, 40, 1, 12, 11, 25])
    scores = token_scores(model, samples, toy.symbols, 90)
    sides = zip(samples.languages, samples.source.tolist(), samples.target.tolist(), strict=True)
    for ours, sample in zip(scores.tolist(), sides, strict=True):
        assert ours == pytest.approx(plain_scores(model, *sample), abs=1e-4)


def test_linear_layers_see_no_padding(toy):
    samples = toy.samples([300, 30, 30, 30, 30, 30, 30, 30])
    source = toy.pack(samples).source
    assert len(source.tokens) - len(samples.source.values) < 64
    assert source.by_sample.shapes == ((1, 301), (7, 31))


def test_a_multi_encoder_without_context_is_the_sentence_model(toy):
    sentence = toy.system(toy.model())
    multi = sentence.with_context(Context(3, 99, "multi-encoder")).model.eval()
    samples = toy.samples([3, 4, 6, 8], context=True)  # the first and third have no context
    before, after = (
        token_scores(one, samples, toy.symbols, 99).sums() for one in (sentence.model, multi)
    )
    assert np.isclose(before, after, atol=1e-5).tolist() == [True, False, True, False]


def test_the_multi_encoders_gate_lets_context_in_as_it_opens(toy):
    sentence = toy.system(toy.model())
    multi = sentence.with_context(Context(3, 99, "multi-encoder")).model
    samples = toy.samples([4, 8], context=True)
    alone, moved = token_scores(sentence.model, samples, toy.symbols, 99).values, []
    for bias in (30.0, 2.0, -2.0):  # λ, the sentence's own share, is its sigmoid
        multi.context.gate.bias.data.fill_(bias)
        moved.append(np.abs(token_scores(multi, samples, toy.symbols, 99).values - alone).mean())
    assert moved[0] < 1e-5 < moved[1] < moved[2] / 2


def test_shared_beginnings_change_no_difference_and_break_no_tie(toy):
    targets = [[5, 6, 3, 7, 8, 2], [5, 6, 3, 9, 8, 2], [5, 6, 3, 7, 8, 2], [5, 6, 3, 7, 2]]
    targets += [[9, 2], [10, 11, 2], [7, 7, 2], [7, 7, 2]]
    candidates = np.array([4, 2, 2])
    sources = Ragged.of([[5, 3, 6, 2], [8] * 20 + [2], [9, 2]]).take(
        np.repeat(np.arange(3), candidates)
    )
    model, samples = toy.model(), Samples(np.zeros(8, int), sources, Ragged.of(targets))
    shared = candidate_scores(model, samples, candidates, toy.symbols, 999)
    whole = np.array(
        [sum(plain_scores(model, 0, *pair)) for pair in zip(sources.tolist(), targets, strict=True)]
    )
    references = np.repeat([0, 4, 6], candidates)
    assert shared - shared[references] == pytest.approx(whole - whole[references], abs=1e-4)
    assert shared[0] == shared[2]
    assert shared[6] == shared[7]


@pytest.mark.parametrize(("shape", "outputs"), [((70, 24), 48), ((5, 7, 48), 24)])
def test_linear_has_torchs_values_and_gradients(shape, outputs):
    layer, inputs = Linear(shape[-1], outputs), torch.randn(shape, requires_grad=True)
    results = [
        (values, *torch.autograd.grad(values.sin().sum(), [inputs, layer.weight, layer.bias]))
        for values in (layer(inputs), inputs @ layer.weight.T + layer.bias)
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(1000, 200))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
