"""Dropout that is quick on a CPU, where torch draws a float for every decision."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0 or values.device.type != "cpu":
        return functional.dropout(values, rate)
    # Sixteen random bits per decision, drawn in bulk: on a CPU, many times faster than torch's sampler.
    size = values.numel()
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(size // 4 + 1).view(np.uint16)[:size]
    kept = torch.from_numpy((bits >= round(rate * 2**16)).view(np.uint8)).view(values.shape)
    return values * kept.to(values.dtype) / (1 - rate)
