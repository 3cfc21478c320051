"""Linear layers through oneDNN, on processors with AVX-512.

There, PyTorch's float32 product leaves AMD's widest instructions unused, and its bfloat16 one lays the matrix out anew
in every call. With AVX2 alone, PyTorch's own is the faster.
"""

from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from finreason.models.precision import has_bfloat16

# oneDNN compiles a kernel for each length that it meets, so lengths are rounded up.
LENGTH_STEP = 16
TYPICAL_ROWS = 256
HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def multiply(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`, without a gradient."""
    if not (weight.is_mkldnn or _is_wide_float32(weight)):
        return nn.functional.linear(inputs, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight, bias, "none", [], "")
    return product


def accelerate_layers(model: nn.Module) -> None:
    """A model in which nothing learns gets a second copy of its matrices, so call this after their last change."""
    learns = any(weight.requires_grad for weight in model.parameters())
    for layer in model.modules():
        if type(layer) is nn.Linear and layer.weight.is_cpu and "forward" not in vars(layer):
            is_bfloat16 = layer.weight.dtype == torch.bfloat16 and has_bfloat16("cpu")
            if not learns and (is_bfloat16 or _is_wide_float32(layer.weight)):
                layer.forward = _PackedLayer(layer)  # type: ignore[method-assign, assignment]
            elif _is_wide_float32(layer.weight):
                layer.forward = partial(_through, layer)  # type: ignore[method-assign]


def _is_wide_float32(weight: Tensor) -> bool:
    return HAS_AVX512 and weight.is_cpu and weight.dtype == torch.float32


class _PackedLayer:
    def __init__(self, layer: nn.Linear) -> None:
        self._weight, self._bias = layer.weight, layer.bias

    @cached_property
    def _packed(self) -> Tensor:
        packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(self._weight.detach().contiguous(), TYPICAL_ROWS)
        return packed

    def __call__(self, inputs: Tensor) -> Tensor:
        if inputs.requires_grad or inputs.dtype != self._weight.dtype:
            return nn.functional.linear(inputs, self._weight, self._bias)
        return multiply(inputs, self._packed, self._bias)


def _through(layer: nn.Linear, inputs: Tensor) -> Tensor:
    if torch.is_autocast_enabled("cpu"):
        return nn.Linear.forward(layer, inputs)
    return _Product.apply(inputs, layer.weight, layer.bias)  # type: ignore[no-any-return]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs if weight.requires_grad else None, weight)
        return multiply(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        rows, needs = gradient.flatten(0, -2), context.needs_input_grad
        return (
            multiply(gradient, weight.T) if needs[0] else None,
            _outer_sum(rows, inputs.flatten(0, -2)) if needs[1] else None,
            rows.sum(0) if needs[2] else None,
        )


def _outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`. The first factor is copied, so the narrower one takes that place."""
    return multiply(left.T, right.T) if left.shape[1] <= right.shape[1] else multiply(right.T, left.T).T
