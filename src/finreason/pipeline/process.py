"""Settings of a job's process that save time and change no result."""

import ctypes
import gc
import importlib.util
import platform
from importlib.util import find_spec

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
# Transformers, PEFT and PyTorch import these wherever they are installed.
UNUSED_BY_MODELS = ("kernels", "scipy", "sklearn")


def tune_process() -> None:
    # Steps hold many records and make few cycles, and each full collection walks all of them.
    gc.set_threshold(200_000, 100)
    if platform.libc_ver()[0] == "glibc":
        # Freed tensors would go back to the system, and each next pass would fault its pages in again.
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 1 << 30)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)


def hide_unused_libraries(*, quantised: bool) -> None:
    """From those that only look whether they are installed. A user's own objective can still import them."""
    hidden = UNUSED_BY_MODELS if quantised else (*UNUSED_BY_MODELS, "bitsandbytes")
    importlib.util.find_spec = lambda name, package=None: None if name in hidden else find_spec(name, package)
