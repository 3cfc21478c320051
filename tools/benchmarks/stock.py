"""What the stock trainers of the baselines share, and the clock for all trainers."""

import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, TrainerCallback

from finreason.config import ModelRef


class Stopwatch(TrainerCallback):
    """Counts only the steps, and leaves out loading and saving."""

    def __init__(self) -> None:
        self.steps: list[float] = []

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self._began = time.perf_counter()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.steps.append(time.perf_counter() - self._began)


def stock_model(model: ModelRef, dtype: torch.dtype) -> Any:
    return AutoModelForCausalLM.from_pretrained(model.id, revision=model.revision, dtype=dtype)


def stock_arguments(dtype: torch.dtype, batch_size: int, scratch: Path) -> dict[str, Any]:
    """No gradient checkpointing, which TRL's defaults would give, and the examples in the order given."""
    return {
        "output_dir": str(scratch / "stock"),
        "num_train_epochs": 1,
        "per_device_train_batch_size": batch_size,
        "train_sampling_strategy": "sequential",
        "max_length": None,
        "bf16": dtype == torch.bfloat16,
        "activation_checkpointing": False,
        "use_cpu": True,
        "dataloader_pin_memory": False,
        "save_strategy": "no",
        "report_to": "none",
    }
