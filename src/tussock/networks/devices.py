"""Where PyTorch runs, and in which reduced precision that hardware gains speed."""

import os
import platform
import shutil
from functools import cache
from typing import Literal

from tussock.errors import InputError


@cache
def best_device() -> str:
    """`TUSSOCK_DEVICE`, else CUDA, else Apple's MPS, else the CPU."""
    chosen = os.environ.get("TUSSOCK_DEVICE", "").lower()
    # PyTorch takes seconds to load, and mapping on a CPU does not need it.
    if chosen == "cpu" or not (
        chosen or shutil.which("nvidia-smi") or platform.system() == "Darwin"
    ):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    devices = [*(name for name, found in present.items() if found), "cpu"]
    if chosen and chosen not in devices:
        raise InputError(
            f"TUSSOCK_DEVICE is {chosen}, but PyTorch finds only {' and '.join(devices)} here. "
            "Set it to that, or unset it."
        )
    return chosen or devices[0]


def training_precision(device: str) -> Literal["float32", "float16", "bfloat16"]:
    import torch

    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(False) else "float16"
    # Without these instructions bfloat16 is emulated, and several times slower than float32.
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"
