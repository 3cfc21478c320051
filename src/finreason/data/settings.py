"""The data sections of `params.yaml`."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from finreason.settings import Settings


class Sample(Settings):
    seed: NonNegativeInt
    train_pages: int = Field(ge=20)
    reporting_pages: PositiveInt


class SelectedFacts(Settings):
    kind: Literal["selected"]
    facts_per_turn: PositiveInt
    min_score: float = Field(ge=0, le=1)


class FullReport(Settings):
    kind: Literal["full_report"]


Evidence = Annotated[SelectedFacts | FullReport, Field(discriminator="kind")]
