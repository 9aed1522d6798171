"""Choose the device and precision, and describe the machine."""

import logging
import os
import platform
from functools import cache
from pathlib import Path

import torch

from qam.errors import QamError, suggest
from qam.models.base.private_torch import has_amx, has_avx512_bf16, has_onednn
from qam.models.base.recipes import Precision

log = logging.getLogger(__name__)

_GET_ANOTHER_TORCH = "install a torch that is built for your GPU (see pytorch.org)"


def _why_cuda_fails() -> str:
    """torch finds a GPU even where it has no kernels for it, which only an operation shows."""
    try:
        # Under `accelerate launch`, each process tries its own.
        one = torch.ones(1, 1, device=f"cuda:{rank}" if (rank := os.environ.get("LOCAL_RANK")) else "cuda")
        (one @ one + 1).item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return f"torch {torch.__version__} cannot run on this machine's GPU: {cause}."
    return ""


def choose_device(name: str | None = None) -> torch.device:
    """The device of that name; or else CUDA where it works, and the CPU elsewhere. A Mac's GPU is untried with qam."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name is not None and name not in present:
        raise QamError(f"There is no device {name!r}. {suggest(name, present)}")
    if name is not None and not present[name]:
        raise QamError(
            f"torch {torch.__version__} finds no {name} device on this machine. Leave out --device, or "
            f"{_GET_ANOTHER_TORCH}."
        )
    kind = name or ("cuda" if present["cuda"] else "cpu")
    if kind == "cuda" and (failure := _why_cuda_fails()):
        if name:
            raise QamError(f"{failure} Give --device cpu, or {_GET_ANOTHER_TORCH}.")
        log.warning("%s Using the CPU. To be faster, %s.", failure, _GET_ANOTHER_TORCH)
        kind = "cpu"
    return torch.device(kind)


def has_fast_bf16(device: torch.device) -> bool:
    """True only with hardware support: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and (has_avx512_bf16() or has_amx())


def has_fast_fused_attention(device: torch.device, dtype: torch.dtype) -> bool:
    """On a processor without AMX, torch's fused kernel takes longer in bf16 than its steps do one by one.

    On a Mac's GPU, some versions of it are wrong for short inputs that are not contiguous.
    """
    return device.type != "mps" and (device.type != "cpu" or dtype != torch.bfloat16 or has_amx())


@cache
def _is_amd_with_avx512() -> bool:
    """With only AVX2, a T5's step takes a tenth longer by oneDNN than by MKL."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    # Windows calls any x86 processor AMD64, and names its maker last.
    return processor_name(torch.device("cpu")).startswith("AMD ") or platform.processor().endswith("AuthenticAMD")


def prefers_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether oneDNN multiplies matrices faster than what torch would choose."""
    return device.type == "cpu" and dtype == torch.float32 and _is_amd_with_avx512() and has_onednn()


def compute_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """The type that matrices are multiplied in. Never fp16, in which T5 overflows to NaN."""
    in_bf16 = precision == "bf16" or (precision == "auto" and has_fast_bf16(device))
    return torch.bfloat16 if in_bf16 else torch.float32


def processor_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())
