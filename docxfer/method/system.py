"""A model together with all that it needs to translate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.model.layers import Heads
from docxfer.method.model.transformer import Transformer
from docxfer.method.model.weights import set_weights, weights_of
from docxfer.method.settings import Architecture, Context


@dataclass(frozen=True)
class System:
    model: Transformer
    vocabulary: Vocabulary

    def with_context(self, context: Context) -> Self:
        """This sentence model, with the untrained weights that a kind of context adds to it."""
        reach = max(context.preceding, 1) if context.kind == "anchored" else 0
        shape = replace(self.model.architecture, adapter_rank=0)
        shape = replace(shape, multi_encoder=context.multi_encoder, gate_reach=reach)
        if context.kind == "concat" and context.preceding and shape.barred_tokens:
            separator = self.vocabulary.symbols.separator  # A checkpoint is about to learn [SEN].
            shape = replace(shape, barred_tokens=[x for x in shape.barred_tokens if x != separator])
        if shape == self.model.architecture:
            return self
        return replace(self, model=reshaped(shape, weights_of(self.model)))

    def with_adapters(self, rank: int) -> Self:
        """This model with untrained adapters, which change nothing yet. A rank of 0 adds none."""
        if not rank:
            return self
        shape = replace(self.model.architecture, adapter_rank=rank)
        model = reshaped(shape, weights_of(self.model))
        for module in model.modules():
            if isinstance(module, Heads):
                module.scale_adapters()
        return replace(self, model=model)

    def without_context(self) -> Self:
        """The sentence model alone, without the weights that only context uses."""
        return self.with_context(Context(1, 1))

    def capped(self, context: Context) -> Context:
        """`context`, with its chunks no longer than this model can take."""
        limit = self.model.max_tokens or context.max_tokens
        return replace(context, max_tokens=min(context.max_tokens, limit))


def reshaped(shape: Architecture, weights: Mapping[str, Tensor]) -> Transformer:
    """A model of `shape` with those of `weights` that fit it. Its other weights are untrained."""
    model = Transformer(shape).to(weights["words.weight"].device)
    own = weights_of(model)
    fitting = [name for name in own if name in weights and weights[name].shape == own[name].shape]
    set_weights(model, {name: weights[name] for name in fitting})
    return model.eval()
