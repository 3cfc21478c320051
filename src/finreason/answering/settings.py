"""The `best` section of `params.yaml`."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from finreason.modeling.settings import Pretrained
from finreason.settings import NAME, Settings

# What an ablation can leave out.
Part = Literal[
    "finqa_questions", "invented_questions", "report_text", "match_features", "relations", "earlier_results", "muon"
]


class Design(Settings):
    """What a trained model needs to be rebuilt."""

    encoder: Pretrained
    layers: PositiveInt | None = None  # the encoder's first; None keeps all
    evidence_tokens: int = Field(ge=32, le=256)
    beam: PositiveInt
    without: Part | None = None


class Course(Settings):
    steps: PositiveInt
    batch_size: PositiveInt
    encoder_learning_rate: PositiveFloat
    learning_rate: PositiveFloat
    invented_share: float = Field(ge=0, le=10)
    unanswerable_share: float = Field(gt=0, lt=1)


class Ablation(Settings):
    layers: PositiveInt | None
    steps: PositiveInt


class Best(Settings):
    name: str = Field(pattern=NAME)
    encoder: Pretrained
    layers: PositiveInt | None
    evidence_tokens: int = Field(ge=32, le=256)
    beam: PositiveInt
    training: Course
    ablation: Ablation
