"""Frozen float32 layers through oneDNN.

PyTorch's default CPU kernels lay a weight matrix out anew in every call, and leave the widest
instructions of AMD processors unused. A frozen matrix can be laid out once. The arithmetic stays float32.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from finreason.modeling.products import multiply

TYPICAL_ROWS = 256


def accelerate_frozen_layers(model: nn.Module) -> None:
    """Call after the last change to the frozen weights, such as merging an adapter."""
    if not torch.backends.mkldnn.is_available():
        return
    for layer in model.modules():
        if type(layer) is nn.Linear and all(map(_is_frozen_cpu_float32, layer.parameters())):
            layer.forward = _PackedLayer(layer)  # type: ignore[method-assign, assignment]


def _is_frozen_cpu_float32(weight: Tensor) -> bool:
    return not weight.requires_grad and weight.is_cpu and weight.dtype == torch.float32


class _PackedLayer:
    def __init__(self, layer: nn.Linear) -> None:
        self.weight, self.bias = layer.weight, layer.bias

    @cached_property
    def packed(self) -> Tensor:
        return _pack(self.weight)

    @cached_property
    def packed_transpose(self) -> Tensor:
        return _pack(self.weight.T)

    def __call__(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self)  # type: ignore[no-any-return, no-untyped-call]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: _PackedLayer) -> Tensor:
        context.layer = layer
        return multiply(inputs, layer.packed, layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return multiply(gradient, context.layer.packed_transpose, None), None


def _pack(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), TYPICAL_ROWS)
    return packed
