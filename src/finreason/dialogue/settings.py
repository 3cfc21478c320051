"""The dialogue sections of `params.yaml`."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from finreason.settings import Settings

PROMPTS = Path(__file__).with_name("prompts")

History = Literal["own", "gold"]
Target = Literal["program", "answer"]
PromptName = Literal["calculation_only", "brief"]


class Dpo(Settings):
    beta: PositiveFloat
    length_alpha: NonNegativeFloat


class Turns(Settings):
    """How many turns a row is scored on. None is the whole split."""

    headline: PositiveInt | None
    other: PositiveInt | None
