"""Checkpoints of a training run: whole or absent, and free of pickles."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

CHECKPOINT_SECONDS = 60


def latest_checkpoint(folder: Path) -> Path | None:
    latest = max(folder.glob("step-*"), default=None)
    if latest:
        print(f"Resuming from {latest.name}", flush=True)
    return latest


@contextmanager
def new_checkpoint(folder: Path, step: int, model: torch.nn.Module, optimizer: Any, scheduler: Any) -> Iterator[Path]:
    """Yields the draft, for the caller's own state. It then replaces the earlier checkpoint."""
    draft = folder / "draft"
    draft.mkdir(parents=True, exist_ok=True)
    state = optimizer.state_dict()
    moments = {f"{i}.{name}": value for i, moment in state["state"].items() for name, value in moment.items()}
    save_file(_trainable(model), draft / "weights.safetensors")
    save_file(moments, draft / "optimizer.safetensors")
    (draft / "schedule.json").write_text(json.dumps([state["param_groups"], scheduler.state_dict()]))
    yield draft
    earlier = list(folder.glob("step-*"))
    draft.rename(folder / f"step-{step:09}")
    for checkpoint in earlier:
        shutil.rmtree(checkpoint)


def restore_weights(checkpoint: Path, model: torch.nn.Module) -> None:
    saved = load_file(checkpoint / "weights.safetensors")
    for name, weight in _trainable(model).items():
        weight.copy_(saved[name])


def restore_optimizer(checkpoint: Path, optimizer: Any, scheduler: Any) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in load_file(checkpoint / "optimizer.safetensors").items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = value
    groups, schedule = json.loads((checkpoint / "schedule.json").read_text())
    optimizer.load_state_dict({"state": state, "param_groups": groups})
    scheduler.load_state_dict(schedule)


def _trainable(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: weight.detach() for name, weight in model.named_parameters() if weight.requires_grad}
