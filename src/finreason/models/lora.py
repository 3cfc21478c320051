"""Adds a LoRA adapter's product into its layer's, in the layer's own precision.

PEFT writes that product out, scales it and adds it, and casts every input to the adapter's float32 on the way.
"""

from functools import partial
from typing import Any

from peft.tuners import lora
from torch import Tensor, nn

from finreason.models.onednn import accelerate_layers


def accelerate_adapted(model: nn.Module) -> None:
    """Call after the last change to the frozen weights, such as merging an adapter."""
    accelerate_layers(model)
    for layer in model.modules():
        if type(layer) is lora.Linear and type(layer.base_layer) is nn.Linear:
            layer.forward = partial(_adapted, layer)  # type: ignore[method-assign]


def _adapted(layer: Any, inputs: Tensor, **options: Any) -> Any:
    """One plain adapter without dropout. PEFT keeps every other case."""
    name, *others = layer.active_adapters
    is_plain = name in layer.lora_A and not (others or options or layer.lora_variant or layer.lora_bias[name])
    drops = is_plain and layer.training and not isinstance(layer.lora_dropout[name], nn.Identity)
    if not is_plain or drops or layer.disable_adapters or layer.merged:
        return lora.Linear.forward(layer, inputs, **options)
    dtype = layer.base_layer.weight.dtype
    rows, down, up = (
        t.to(dtype) for t in (inputs.flatten(0, -2), layer.lora_A[name].weight, layer.lora_B[name].weight)
    )
    total = layer.base_layer(rows).addmm_(rows @ down.T, up.T, alpha=layer.scaling[name])
    return total.unflatten(0, inputs.shape[:-1])
