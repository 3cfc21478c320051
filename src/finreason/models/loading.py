"""Loads a pretrained model, with or without a LoRA adapter, in a profile's precision."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, GenerationConfig, PreTrainedModel, set_seed

from finreason.config import Lora, ModelRef, Precision
from finreason.errors import InputError
from finreason.models.hub import load_pretrained
from finreason.models.lora import accelerate_adapted
from finreason.models.onednn import accelerate_layers
from finreason.models.precision import can_merge, dtype_of


def load_with_new_adapter(model: ModelRef, precision: Precision, lora: Lora, seed: int) -> PeftModel:
    base = load_base(model, precision)
    set_seed(seed)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules="all-linear",
        revision=model.revision,
    )
    policy = get_peft_model(base, config)
    assert isinstance(policy, PeftModel)
    accelerate_adapted(policy)
    return policy


def load_to_train_on(model: ModelRef, precision: Precision, adapter: Path) -> PeftModel:
    """Loaded this way the adapter learns, and TRL takes a frozen copy of it as the reference."""
    policy = PeftModel.from_pretrained(load_base(model, precision), adapter, is_trainable=True)
    accelerate_adapted(policy)
    return policy


def load_to_decode(model: ModelRef, precision: Precision, adapter: Path | None) -> torch.nn.Module:
    loaded: Any = load_base(model, precision)
    # A model's own may sample, or punish repeats.
    loaded.generation_config = GenerationConfig()
    if adapter is not None:
        loaded = PeftModel.from_pretrained(loaded, adapter)
        if can_merge(precision):
            loaded = loaded.merge_and_unload()
    frozen: torch.nn.Module = loaded.eval().requires_grad_(False)
    accelerate_adapted(frozen)
    return frozen


def load_base(model: ModelRef, precision: Precision, kind: Any = AutoModelForCausalLM) -> PreTrainedModel:
    if precision.device == "cuda" and not torch.cuda.is_available():
        raise InputError("this profile needs a CUDA GPU and there is none; use the cpu or demo profile")
    # Left unset, the dtype is the checkpoint's, and bfloat16 is very slow on most CPUs.
    dtype = dtype_of(precision)
    quantisation = None
    if precision.quantisation == "nf4":
        quantisation = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype)
    base: PreTrainedModel = load_pretrained(
        kind,
        model,
        dtype=dtype,
        device_map=precision.device,
        quantization_config=quantisation,
        use_safetensors=True,
    )
    # On some CPUs, a pass in eval mode would repack NF4 weights for a kernel that has no gradient.
    for layer in base.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False  # type: ignore[assignment]
    if dtype != torch.float32 and type(head := base.get_output_embeddings()) is nn.Linear:
        head.forward = _in_float32(head)  # type: ignore[method-assign, assignment]
    return base


def _in_float32(head: nn.Linear) -> Callable[[Tensor], Tensor]:
    """In bfloat16, logits near 20 lie an eighth apart, which is more than DPO moves a token."""
    wide = deepcopy(head).float().requires_grad_(False)
    accelerate_layers(wide)

    def forward(states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            logits: Tensor = wide(states.float())
        return logits

    return forward
