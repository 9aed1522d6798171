"""Settings of the whole process. A command owns its process and may change them; the API is a guest, and never does."""

import atexit
import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def keep_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel, which must then zero it for the next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 30)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def collect_garbage_rarely() -> None:
    """A campaign, torch and transformers each make a million lasting objects, which Python would search often."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def prepare_for_models() -> None:
    keep_freed_memory()
    # torch then asks Linux for large pages, of which a tensor needs few. It reads this at its first allocation.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # oneDNN keeps a kernel for each of its last 1,024 shapes. Windows differ in length, so most only fill the heap.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    # transformers would draw a bar for each load and save. It reads this when it is imported.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
