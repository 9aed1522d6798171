"""What a run needs of its device, and what to do when it runs out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from qam.errors import QamError

_GIB = 2**30
# torch has an exception for this on CUDA alone. These are the words of its other allocators.
_NO_MEMORY = ("MPS backend out of memory", "can't allocate memory", "not enough memory")


def _size(count: int) -> str:
    return f"{math.ceil(10 * count / _GIB) / 10} GiB"


def needs(model: nn.Module) -> str:
    """A trained weight brings its gradient and AdamW's two moments. A checkpoint holds all but the gradient."""
    everything = sum(weight.nbytes for weight in model.parameters())
    trained = sum(weight.nbytes for weight in model.parameters() if weight.requires_grad)
    return (
        f"{_size(everything + 3 * trained)} of memory for the weights and the optimiser, more for each "
        f"pass, and {_size(3 * trained)} of disk for a checkpoint"
    )


@contextmanager
def explaining_lack_of_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        known = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not known and not any(words in str(error) for words in _NO_MEMORY):
            raise
        raise QamError(f"Out of memory. {remedy}") from None
