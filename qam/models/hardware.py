"""Choose the device and precision, and describe the machine."""

import platform
from functools import cache
from pathlib import Path

import torch

from qam.errors import QamError, suggest
from qam.models.training.recipes import Precision


def choose_device(name: str | None = None) -> torch.device:
    """The device of that name, or else the fastest that the machine has."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name is None:
        return torch.device(next(kind for kind in present if present[kind]))
    if name not in present:
        raise QamError(f"There is no device {name!r}. {suggest(name, present)}")
    if not present[name]:
        raise QamError(
            f"torch {torch.__version__} finds no {name} device on this machine. Leave out --device, or install a torch "
            "that is built for your GPU (see pytorch.org)."
        )
    return torch.device(name)


def has_fast_bf16(device: torch.device) -> bool:
    """True only with hardware support: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def has_fast_fused_attention(device: torch.device, dtype: torch.dtype) -> bool:
    """On a processor without AMX, torch's fused kernel takes longer in bf16 than its steps do one by one."""
    return device.type != "cpu" or dtype != torch.bfloat16 or bool(torch.cpu._is_amx_tile_supported())


def has_onednn() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and hasattr(torch.ops.mkldnn, "_linear_pointwise")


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
