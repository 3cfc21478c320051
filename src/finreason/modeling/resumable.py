"""Checkpoints for a Transformers trainer: whole or absent, and free of pickles."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import Trainer, TrainerCallback, set_seed

CHECKPOINT_SECONDS = 60


class Resumable(Trainer):
    """A run that is killed and resumed ends with the weights of one that was not."""

    def train_or_resume(self) -> None:
        self.add_callback(_Pace())
        latest = max(Path(str(self.args.output_dir)).glob("step-*"), default=None)
        if latest:
            print(f"Resuming from {latest.name}", flush=True)
        self.train(resume_from_checkpoint=str(latest) if latest else None)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        assert self.optimizer is not None and self.lr_scheduler is not None
        if not self.args.should_save:
            return
        folder = Path(str(self.args.output_dir))
        draft = folder / "draft"
        draft.mkdir(parents=True, exist_ok=True)
        optimizer = self.optimizer.state_dict()
        moments = {f"{i}.{name}": value for i, state in optimizer["state"].items() for name, value in state.items()}
        save_file(self._trainable(), draft / "weights.safetensors")
        save_file(moments, draft / "optimizer.safetensors")
        (draft / "schedule.json").write_text(json.dumps([optimizer["param_groups"], self.lr_scheduler.state_dict()]))
        self.state.save_to_json(str(draft / "trainer_state.json"))
        earlier = list(folder.glob("step-*"))
        draft.rename(folder / f"step-{self.state.global_step:09}")
        for checkpoint in earlier:
            shutil.rmtree(checkpoint)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        saved = load_file(Path(resume_from_checkpoint, "weights.safetensors"))
        for name, weight in self._trainable().items():
            weight.copy_(saved[name])

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        assert checkpoint is not None and self.optimizer is not None and self.lr_scheduler is not None
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in load_file(Path(checkpoint, "optimizer.safetensors")).items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value
        groups, schedule = json.loads(Path(checkpoint, "schedule.json").read_text())
        self.optimizer.load_state_dict({"state": state, "param_groups": groups})
        self.lr_scheduler.load_state_dict(schedule)

    def _load_rng_state(self, checkpoint: str | None) -> None:
        """Nothing to load: `_Pace` seeds each step."""

    def _trainable(self) -> dict[str, torch.Tensor]:
        assert self.model is not None
        return {name: weight.detach() for name, weight in self.model.named_parameters() if weight.requires_grad}


class _Pace(TrainerCallback):
    def __init__(self) -> None:
        self._saved_at = time.monotonic()

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        set_seed((args.seed * 1_000_003 + state.global_step) % 2**32)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            control.should_save = True
            self._saved_at = time.monotonic()
