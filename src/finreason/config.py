"""Every section of `params.yaml`, once a profile has been merged with the defaults."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from finreason.errors import InputError
from finreason.papers import PAPER_FIGURES, paper_models

INSTRUCTIONS = Path(__file__).parent / "generation" / "instructions"
LOOPBACK = ("localhost", "127.0.0.1", "::1")

# A name becomes part of a path and a spreadsheet cell.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
RunName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Tried = Annotated[list[PositiveFloat], Field(min_length=1)]
History = Literal["own", "gold"]
Target = Literal["program", "answer"]
Baseline = Literal["chance", "calculator", "learned_blind", "in_evidence"]
# What an ablation of `best` can leave out.
Part = Literal[
    "finqa_questions", "invented_questions", "report_text", "match_features", "relations", "earlier_results", "muon"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_booleans_as_numbers(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, dict) else ():
            if isinstance(value, bool) and key in cls.model_fields and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} should not be true or false")
        return values

    def narrowed[Base: Section](self, kind: type[Base]) -> Base:
        """The values that a base class has."""
        return kind(**{name: getattr(self, name) for name in kind.model_fields})


# Data


class Data(Section):
    validation_share: float = Field(gt=0, lt=1)
    skip_records: list[str]
    download_host: str = Field(pattern=r"^https?://")


class Sample(Section):
    seed: NonNegativeInt
    train_pages: int = Field(ge=20)
    reporting_pages: PositiveInt


class SelectedFacts(Section):
    kind: Literal["selected"]
    facts_per_turn: PositiveInt
    min_score: Share


class FullReport(Section):
    kind: Literal["full_report"]


Evidence = Annotated[SelectedFacts | FullReport, Field(discriminator="kind")]


# Models and training


class ModelRef(Section):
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


class StandIn(Section):
    PAPER: ClassVar[str] = "yadav"

    stands_in_for: str | None = None

    @model_validator(mode="after")
    def _is_in_the_paper(self) -> Self:
        known = paper_models(PAPER_FIGURES, self.PAPER)
        if self.stands_in_for not in (None, *known):
            raise ValueError(f"stands_in_for should be null or one of {', '.join(known)}")
        return self


class StudyModel(StandIn, ModelRef):
    pass


class Lora(Section):
    rank: PositiveInt
    alpha: PositiveInt
    dropout: float = Field(default=0, ge=0, lt=1)


class Optimisation(Section):
    """A linear warm-up, then a cosine from `learning_rate` to `final_rate_share` of it."""

    batch_size: PositiveInt
    learning_rate: PositiveFloat
    final_rate_share: Share


class TrainConfig(Optimisation):
    warmup_steps: NonNegativeInt
    steps: PositiveInt

    @model_validator(mode="after")
    def _warms_up_in_time(self) -> Self:
        if self.warmup_steps >= self.steps:
            raise ValueError("warmup_steps should be less than steps")
        return self


class EpochConfig(Optimisation):
    epochs: PositiveInt


class Decoding(Section):
    max_new_tokens: PositiveInt
    batch_size: PositiveInt


# Objectives


class Dpo(Section):
    beta: PositiveFloat
    length_alpha: NonNegativeFloat


class Ppo(Section):
    samples: PositiveInt
    passes: PositiveInt
    clip: float = Field(gt=0, lt=1)
    kl_weight: NonNegativeFloat
    critic_learning_rate: PositiveFloat


class Grpo(Section):
    samples: int = Field(ge=2)
    kl_weight: NonNegativeFloat


class Rloo(Section):
    samples: int = Field(ge=2)


class Reward(Section):
    exact: PositiveFloat
    numeric: NonNegativeFloat
    logic: NonNegativeFloat
    format: NonNegativeFloat
    tolerance: float = Field(ge=0, lt=1)


class Objective(Section):
    """A loss by its function's name, with the values that it reads. `options` are its keyword-only arguments."""

    name: str
    samples: PositiveInt = 4
    passes: PositiveInt = 1
    clip: float = Field(default=0, ge=0, lt=1)
    kl_weight: NonNegativeFloat = 0
    critic_learning_rate: NonNegativeFloat = 0
    beta: NonNegativeFloat = 0
    length_alpha: NonNegativeFloat = 0
    options: dict[str, float] = {}


class Run(Section):
    """A system to train after SFT. Any further key is a value of its objective."""

    model_config = ConfigDict(extra="allow")

    objective: str
    learning_rate: PositiveFloat | None = None
    sweep: dict[str, Tried] = {}  # by key


class DialogueRun(Run):
    start: str = "sft"  # the run whose wrong replies are mined, and which is the reference
    pairs: Literal["failures", "samples"] = "failures"  # from the turns that it gets wrong, or from all
    steps_factor: PositiveInt = 1
    variant_of: str | None = None  # the run whose rate it takes, and from whose replies it must differ


class RankingRun(Run):
    """For each role, the multiples of `after_sft.epochs` to train: 1 is run 001, and 2 is run 002."""

    strong: list[PositiveInt] = [1]
    weak: list[PositiveInt] = [1]


# Studies


class Study(Section):
    min_seeds: PositiveInt = 1


class Endpoint(Section):
    """What decides a hosted model's replies. No message here shows a value, which may be a pasted key."""

    base_url: str
    model: str = Field(min_length=1)
    # None leaves either out of the request, as reasoning models refuse them.
    max_tokens: PositiveInt | None = 512
    # At its default it is no part of a saved reply's name.
    temperature: NonNegativeFloat | None = Field(default=0, exclude_if=lambda value: value == 0)

    @model_validator(mode="after")
    def _is_a_plain_address(self) -> Self:
        url = urlsplit(self.base_url)
        if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc or url.query or url.fragment:
            raise ValueError("base_url should be an http or https address with no password and no query")
        return self

    @property
    def is_local(self) -> bool:
        return urlsplit(self.base_url).hostname in LOOPBACK


class Calls(Section):
    """How the replies are fetched. Changing it reruns nothing."""

    api_key_env: str | None = None
    concurrency: int = Field(default=4, ge=1, le=64)
    retries: NonNegativeInt = 6
    timeout_seconds: PositiveFloat = 120

    @model_validator(mode="after")
    def _names_a_variable(self) -> Self:
        if self.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise ValueError("api_key_env should be the name of an environment variable in capitals, not the key")
        return self

    def api_key(self) -> str | None:
        if self.api_key_env is None:
            return None
        key = os.environ.get(self.api_key_env, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise InputError(f"the environment variable {self.api_key_env} should hold a hosted model's key")
        return key


class Hosted(StandIn, Endpoint, Calls):
    full_report: bool = True

    @model_validator(mode="after")
    def _protects_the_key(self) -> Self:
        if self.api_key_env and urlsplit(self.base_url).scheme == "http" and not self.is_local:
            raise ValueError("base_url should use https, or the key would cross the network in the clear")
        return self


class Turns(Section):
    """How many turns a row is scored on. None is the whole split."""

    headline: PositiveInt | None
    other: PositiveInt | None


class SweptStudy(Study):
    sweep: list[PositiveFloat] = []  # the learning rates that each run after SFT tries


class Generation(SweptStudy):
    max_evidence_tokens: PositiveInt
    lora: Lora
    sft: TrainConfig
    decoding: Decoding


class Dialogue(Generation):
    models: dict[Name, StudyModel] = Field(min_length=1)
    hosted: dict[Name, Hosted] = {}
    trained_prompt: Literal["calculation_only", "brief"]
    mining_share: float = Field(default=0, ge=0, lt=1)
    pairs: PositiveInt
    dpo: TrainConfig
    turns: Turns
    # A file that lists no runs has these.
    runs: dict[RunName, DialogueRun] = {
        "dpo": DialogueRun(objective="dpo"),
        "idpo": DialogueRun(objective="dpo", start="dpo"),
        "idpo3": DialogueRun(objective="dpo", start="idpo"),
        "ldpo": DialogueRun(objective="ldpo", start="dpo", variant_of="idpo"),
        "dpo_long": DialogueRun(objective="dpo", steps_factor=2),
    }

    @model_validator(mode="after")
    def _names_are_sound(self) -> Self:
        if both := self.models.keys() & self.hosted.keys():
            raise ValueError(f"{min(both)} names both a model and a hosted model")
        earlier = ["sft"]
        for name, run in self.runs.items():
            if name in ("sft", "zero_shot"):
                raise ValueError(f"runs: the name {name} is taken")
            for key, other, known in (("start", run.start, earlier), ("variant_of", run.variant_of, earlier[1:])):
                if other is not None and other not in known:
                    raise ValueError(f"runs.{name}.{key} should be one of those above it: {', '.join(known)}")
            earlier.append(name)
        return self

    def config_of(self, run: DialogueRun) -> TrainConfig:
        shared = self.config_of(self.runs[run.variant_of]) if run.variant_of else self.dpo
        own = {"steps": self.dpo.steps * run.steps_factor, "learning_rate": run.learning_rate or shared.learning_rate}
        return self.dpo.model_copy(update=own)


class Generative(Generation):
    models: dict[Name, ModelRef] = Field(min_length=1)
    evidence: Evidence
    trained_prompt: Literal["program", "brief"]
    grpo: TrainConfig
    control: bool = False
    questions: PositiveInt | None


class HardPools(Section):
    proposals: int = Field(ge=8, le=2000)
    sharpness: float = Field(ge=0, le=5)


class Pools(Section):
    seed: NonNegativeInt
    hard: HardPools


class RankerInput(Section):
    evidence: Literal["selected", "full_report", "none"]
    max_evidence_tokens: PositiveInt


class Sizes(Section):
    """How many questions each stage takes. None is the whole split."""

    sft: PositiveInt | None
    after_sft: PositiveInt | None
    test: PositiveInt | None


class Questions(Section):
    hard: Sizes
    paper: Sizes


class LearningRates(Section):
    sft_continued: PositiveFloat
    ppo: PositiveFloat
    grpo: PositiveFloat
    rloo: PositiveFloat
    dpo: PositiveFloat


class AfterSft(Section):
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rates: LearningRates
    final_rate_share: Share

    def config_of(self, run: RankingRun, multiple: int, rate_factor: float) -> EpochConfig:
        """A new objective has the rate of the control."""
        shared = dict(self.learning_rates).get(run.objective, self.learning_rates.sft_continued)
        return EpochConfig(
            epochs=self.epochs * multiple,
            batch_size=self.batch_size,
            learning_rate=run.learning_rate or float(f"{shared * rate_factor:.12g}"),
            final_rate_share=self.final_rate_share,
        )


class RankingModel(StudyModel):
    PAPER: ClassVar[str] = "kim"

    role: Literal["strong", "weak"]
    start: Literal["sft", "untrained"] = "sft"  # what its runs go on from
    rate_factor: PositiveFloat = 1  # on `after_sft.learning_rates`


class Ranking(SweptStudy):
    models: dict[Name, RankingModel]
    facts: int = Field(ge=1, le=26)  # a letter names each
    reading: RankerInput
    lora: Lora
    questions: Questions
    sft: EpochConfig
    after_sft: AfterSft
    sft_sizes: list[NonNegativeInt | None] = []  # in questions: further starts for the weak rankers
    # A file that lists no runs has these.
    runs: dict[RunName, RankingRun] = {
        "sft_continued": RankingRun(objective="sft", strong=[1, 2]),
        "ppo": RankingRun(objective="ppo", strong=[1, 2], weak=[]),
        "grpo": RankingRun(objective="grpo", strong=[1, 2], weak=[]),
        "rloo": RankingRun(objective="rloo"),
        "dpo": RankingRun(objective="dpo"),
    }

    @model_validator(mode="after")
    def _fills_both_tables(self) -> Self:
        if {model.role for model in self.models.values()} != {"strong", "weak"}:
            raise ValueError("models should hold at least one strong and one weak model")
        if "none" in self.models:
            raise ValueError("models: the name none is taken by the baselines")
        if taken := self.runs.keys() & {"sft", "untrained"}:
            raise ValueError(f"runs: the name {min(taken)} is taken")
        if self.lora.dropout:
            raise ValueError("lora.dropout would move PPO's ratio where the policy has not moved; leave it out")
        return self


class Bandit(Section):
    episodes: int = Field(ge=1, le=100_000)
    epsilon: Share
    seeds: int = Field(ge=2, le=1000)
    window: PositiveInt


class Design(Section):
    """What a trained `best` model needs to be rebuilt. It is stored with the model."""

    encoder: ModelRef
    layers: PositiveInt | None = None  # the encoder's first; None keeps all
    evidence_tokens: int = Field(ge=32, le=256)
    beam: PositiveInt
    without: Part | None = None


class BestTraining(Section):
    steps: PositiveInt
    batch_size: PositiveInt
    encoder_learning_rate: PositiveFloat
    learning_rate: PositiveFloat
    invented_share: float = Field(ge=0, le=10)
    unanswerable_share: float = Field(gt=0, lt=1)


class Ablation(Section):
    layers: PositiveInt | None
    steps: PositiveInt


class Best(Study):
    name: Name
    encoder: ModelRef
    layers: PositiveInt | None
    evidence_tokens: int = Field(ge=32, le=256)
    beam: PositiveInt
    training: BestTraining
    ablation: Ablation


# Hardware


class Precision(Section):
    """The part of the hardware that changes results."""

    device: Literal["cpu", "cuda"]
    dtype: Literal["auto", "float32", "bfloat16"]
    quantisation: Literal["none", "nf4"]


class Allocation(Section):
    threads: PositiveInt
    mem_mb: PositiveInt


class ModelHardware(Allocation, Precision):
    gpus: int = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _gpus_match_device(self) -> Self:
        if bool(self.gpus) != (self.device == "cuda"):
            raise ValueError("gpus should be at least 1 with device cuda, and 0 with device cpu")
        return self


class TrainingHardware(ModelHardware):
    gpus: NonNegativeInt
    cpu_processes: PositiveInt = 1

    @property
    def processes(self) -> int:
        return self.gpus or self.cpu_processes


class Hardware(Section):
    evidence: Allocation
    sft: TrainingHardware
    mine: ModelHardware
    dpo: TrainingHardware
    answer: ModelHardware
    pools: Allocation
    train_ranker: TrainingHardware
    rank: ModelHardware
    best: Allocation = Allocation(threads=4, mem_mb=6000)


# The whole file


class Profile(Section):
    """A study that is None is left out."""

    sample: Sample | None  # None stands for the official data
    evidence: Evidence
    dialogue: Dialogue | None = None
    ranking: Ranking | None = None
    generative: Generative | None = None
    best: Best | None = None
    hardware: Hardware

    @model_validator(mode="after")
    def _batches_divide_among_processes(self) -> Self:
        rules = {
            "dialogue": {"sft": "sft", "dpo": "dpo"},
            "ranking": {"sft": "train_ranker", "after_sft": "train_ranker"},
            "generative": {"sft": "sft", "grpo": "sft"},
        }
        for name, stages in rules.items():
            for stage, rule in stages.items() if (study := getattr(self, name)) else ():
                if getattr(study, stage).batch_size % (processes := getattr(self.hardware, rule).processes):
                    raise ValueError(
                        f"{name}.{stage}.batch_size should be a multiple of hardware.{rule}'s {processes} processes"
                    )
        return self


class Params(Section):
    profile: str
    data_dir: Annotated[str, StringConstraints(min_length=1)] | None
    seed: NonNegativeInt = Field(lt=2**32)
    seeds: int = Field(default=1, ge=1, le=100)
    protocol: Literal["short", "full"] = "short"
    data: Data
    dpo: Dpo
    ppo: Ppo
    grpo: Grpo
    rloo: Rloo
    reward: Reward
    pools: Pools
    bandit: Bandit
    models: dict[Name, ModelRef] = {}
    profiles: dict[Name, Profile]

    @model_validator(mode="after")
    def _profile_exists(self) -> Self:
        if self.profile not in self.profiles:
            raise ValueError(f"profile: {self.profile!r} is not one of {', '.join(self.profiles)}")
        return self

    @property
    def active(self) -> Profile:
        return self.profiles[self.profile]

    @property
    def data_source(self) -> Literal["sample", "official", "local"]:
        if self.data_dir is not None:
            return "local"
        return "official" if self.active.sample is None else "sample"
