"""Where PyTorch runs, and in which reduced precision that hardware gains speed."""

import os
import platform
import shutil
from functools import cache
from typing import Literal


@cache
def best_device() -> str:
    """`TUSSOCK_DEVICE`, else CUDA, else Apple's MPS, else the CPU."""
    if chosen := os.environ.get("TUSSOCK_DEVICE"):
        return chosen
    # PyTorch takes seconds to load, and mapping on a CPU does not need it.
    if not shutil.which("nvidia-smi") and platform.system() != "Darwin":
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def training_precision(device: str) -> Literal["float32", "float16", "bfloat16"]:
    import torch

    if device.startswith("cuda"):
        return "bfloat16" if torch.cuda.is_bf16_supported(False) else "float16"
    # Without these instructions bfloat16 is emulated, and several times slower than float32.
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"
