"""What every TRL trainer here shares: its arguments, our checkpoints, and what it leaves behind."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from torch import Tensor
from transformers import Trainer, TrainerCallback, set_seed

from finreason.config import Precision, TrainConfig
from finreason.files import write_lines
from finreason.models.checkpoint import Checkpoints
from finreason.models.divergence import DivergenceGuard
from finreason.models.precision import dtype_of

LOG_POINTS = 50
# By default, TRL cuts programs off and drops rows.
WHOLE_SEQUENCES: dict[str, Any] = {"max_length": None}


class Resumable(Trainer):
    """It stops if it diverges, and a run that is killed and resumed ends with the weights of one that was not."""

    def train_or_resume(self) -> None:
        assert self.model is not None
        self._guard = DivergenceGuard(self.model.parameters())
        # The trainer's own checkpoints hold pickles.
        self._checkpoints = Checkpoints(Path(str(self.args.output_dir)), self.model)
        self.add_callback(_EachStep(self._guard, self._checkpoints))
        latest = self._checkpoints.latest
        self.train(resume_from_checkpoint=str(latest) if latest else None)

    def training_step(self, *arguments: Any, **options: Any) -> Tensor:
        loss = super().training_step(*arguments, **options)
        self._guard.check_finite(self.state.global_step + 1, "loss", loss)
        return loss

    def floating_point_ops(self, inputs: Any) -> int:
        """Nothing reads the count, which walks every weight in every pass."""
        return 0

    def _clip_grad_norm(self, model: Any) -> Any:
        norm = super()._clip_grad_norm(model)  # type: ignore[no-untyped-call]
        self._guard.check_finite(self.state.global_step + 1, "gradient's norm", norm)
        return norm

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if self.args.should_save:
            self._checkpoints.save(self.state.global_step, self.optimizer, self.lr_scheduler, asdict(self.state))

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        self._checkpoints.resume(self.optimizer, self.lr_scheduler)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        """The weights come with the optimiser."""

    def _load_rng_state(self, checkpoint: str | None) -> None:
        """Nothing to load: each step is seeded."""


class _EachStep(TrainerCallback):
    def __init__(self, guard: DivergenceGuard, checkpoints: Checkpoints) -> None:
        self._guard, self._checkpoints = guard, checkpoints

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        set_seed((args.seed * 1_000_003 + state.global_step) % 2**32)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._guard.check_weights(state.global_step)
        control.should_save = self._checkpoints.is_due()


def trainer_arguments(config: TrainConfig, precision: Precision, seed: int, checkpoints: Path) -> dict[str, Any]:
    on_cpu = precision.device == "cpu"
    return {
        "output_dir": str(checkpoints),
        "seed": seed,
        "data_seed": seed,
        "max_steps": config.steps,
        "learning_rate": config.learning_rate,
        "warmup_steps": config.warmup_steps,
        "lr_scheduler_type": "cosine_with_min_lr",
        "lr_scheduler_kwargs": {"min_lr_rate": config.final_rate_share},
        # One example a pass wastes nothing on padding.
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": config.batch_size // PartialState(cpu=on_cpu).num_processes,
        "ddp_find_unused_parameters": False,
        # TRL's defaults are slow on a CPU.
        "bf16": dtype_of(precision) == torch.bfloat16,
        "activation_checkpointing": not on_cpu,
        "use_cpu": on_cpu,
        "dataloader_pin_memory": not on_cpu,
        # Or a loss of NaN would be logged as 0.
        "logging_nan_inf_filter": False,
        "logging_first_step": True,
        "logging_steps": max(1, config.steps // LOG_POINTS),
        "save_strategy": "no",
        "report_to": "none",
    }


def train_and_save(trainer: Resumable, adapter: Path, curve: Path) -> bool:
    """Keeps the last weights, as picking the best would hide a decline. True in the one process that saves."""
    policy: Any = trainer.model
    weights = [weight for weight in policy.parameters() if weight.requires_grad]
    # TRL casts a quantised model's adapter to bfloat16, where the papers' small steps would round to nothing.
    for weight in weights:
        weight.data = weight.data.float()
    start = [weight.detach().clone() for weight in weights]
    trainer.train_or_resume()
    if not trainer.is_world_process_zero():
        return False
    policy.save_pretrained(adapter, selected_adapters=["default"], save_embedding_layers=False)
    *points, last = (point for point in trainer.state.log_history if "loss" in point)
    moved = torch.nn.utils.get_total_norm([now.detach() - then for now, then in zip(weights, start, strict=True)])
    write_lines(curve, [*points, last | {"update_norm": moved.item()}])
    return True
