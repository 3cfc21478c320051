"""The model, hardware and training sections of `params.yaml`."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from finreason.settings import Settings


class Pretrained(Settings):
    """A Hub model at one commit, or a local folder (with no revision)."""

    id: str = Field(min_length=1)
    revision: str | None

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        if self.revision is not None and not re.fullmatch(r"[0-9a-f]{40}", self.revision):
            raise ValueError("revision should be a 40-digit commit hash, as a branch can move")
        return self

    @property
    def folder(self) -> Path | None:
        return Path(self.id) if self.revision is None else None


class Numerics(Settings):
    """The part of the hardware that changes results."""

    device: Literal["cpu", "cuda"]
    dtype: Literal["float32", "bfloat16"]
    quantisation: Literal["none", "nf4"]

    @property
    def can_merge(self) -> bool:
        """Merging an adapter into coarser weights would round most of its update away."""
        return self.quantisation == "none" and self.dtype == "float32"


class Lora(Settings):
    rank: PositiveInt
    alpha: PositiveInt
    dropout: float = Field(ge=0, lt=1)


class Schedule(Settings):
    """A linear warm-up, then a cosine from `learning_rate` to `final_rate_share` of it."""

    learning_rate: PositiveFloat
    final_rate_share: float = Field(ge=0, le=1)
    warmup_steps: NonNegativeInt
    steps: PositiveInt
    batch_size: PositiveInt

    @model_validator(mode="after")
    def _warms_up_in_time(self) -> Self:
        if self.warmup_steps >= self.steps:
            raise ValueError("warmup_steps should be less than steps")
        return self


class Decoding(Settings):
    max_new_tokens: PositiveInt
    batch_size: PositiveInt
