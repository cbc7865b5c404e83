"""A faster `nn.Dropout`."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """On a CPU, this draws four decisions from each random number, which is much faster."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or not self.p:
            return inputs
        if not inputs.is_cpu or inputs.shape[-1] % 4:
            return super().forward(inputs)
        shape = (*inputs.shape[:-1], inputs.shape[-1] // 4)
        bits = torch.empty(shape, dtype=torch.int64, device=inputs.device).random_(-(2**63), None)
        kept = bits.view(torch.int16).ge_(round(self.p * 2**16) - 2**15)
        return inputs * kept.to(inputs.dtype).div_(1 - self.p)
