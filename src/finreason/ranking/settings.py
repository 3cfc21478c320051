"""The ranking sections of `params.yaml`."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from finreason.settings import Settings

PoolKind = Literal["paper", "hard"]
Baseline = Literal["chance", "calculator", "learned_blind", "in_evidence"]


class HardPools(Settings):
    proposals: int = Field(ge=8, le=2000)
    sharpness: float = Field(ge=0, le=5)


class Pools(Settings):
    seed: NonNegativeInt
    hard: HardPools


class Reading(Settings):
    """What a ranker sees of the report."""

    evidence: Literal["selected", "full_report"]
    max_evidence_tokens: PositiveInt


class Adapter(Settings):
    """LoRA without dropout, which would move PPO's ratio where the policy has not moved."""

    rank: PositiveInt
    alpha: PositiveInt


class Course(Settings):
    """A short warm-up, then a cosine from `learning_rate` to `final_rate_share` of it."""

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    final_rate_share: float = Field(ge=0, le=1)


class LearningRates(Settings):
    sft_continued: PositiveFloat
    ppo: PositiveFloat
    grpo: PositiveFloat
    rloo: PositiveFloat
    dpo: PositiveFloat


class AfterSft(Settings):
    """Run 001 of every method that starts from SFT. Run 002 has twice the epochs."""

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rates: LearningRates
    final_rate_share: float = Field(ge=0, le=1)

    def course(self, method: str, run: int) -> Course:
        return Course(
            epochs=self.epochs * run,
            batch_size=self.batch_size,
            learning_rate=getattr(self.learning_rates, method),
            final_rate_share=self.final_rate_share,
        )


class Sizes(Settings):
    """How many questions each stage takes. None is the whole split."""

    sft: PositiveInt | None
    after_sft: PositiveInt | None
    test: PositiveInt | None


class Questions(Settings):
    hard: Sizes
    paper: Sizes


class Rloo(Settings):
    samples: int = Field(ge=2)


class Ppo(Settings):
    samples: PositiveInt
    passes: PositiveInt
    clip: float = Field(gt=0, lt=1)
    kl_weight: NonNegativeFloat
    critic_learning_rate: PositiveFloat


class Grpo(Settings):
    samples: int = Field(ge=2)
    kl_weight: NonNegativeFloat


class Objective(Settings):
    """One method's values. The others keep these defaults, so that changing them does not retrain it."""

    name: Literal["sft", "ppo", "grpo", "rloo", "dpo"]
    samples: int = 0
    passes: int = 1
    clip: float = 0
    kl_weight: float = 0
    critic_learning_rate: float = 0
    beta: float = 0
