"""The number format that a job computes in."""

import torch

from finreason.config import Precision


def dtype_of(precision: Precision) -> torch.dtype:
    """`auto` is settled by the machine that runs the job, which may not be the one that planned it."""
    if precision.dtype == "auto":
        return torch.bfloat16 if has_bfloat16(precision.device) else torch.float32
    return torch.bfloat16 if precision.dtype == "bfloat16" else torch.float32


def dtype_name(precision: Precision) -> str:
    return str(dtype_of(precision)).removeprefix("torch.")


def has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is far slower than float32."""
    if device == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def can_merge(precision: Precision) -> bool:
    """Merging an adapter into coarser weights would round most of its update away."""
    return precision.quantisation == "none" and dtype_of(precision) == torch.float32
