"""`params.yaml`, validated. Each value lives in one place: a profile never overrides a shared key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, StringConstraints, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from finreason.bandit.settings import Bandit
from finreason.data.settings import Evidence, Sample
from finreason.dialogue.settings import Dpo, PromptName, Turns
from finreason.errors import InputError, describe
from finreason.modeling.settings import Decoding, Lora, Numerics, Pretrained, Schedule
from finreason.program.reward import Reward
from finreason.ranking.settings import Adapter, AfterSft, Course, Grpo, Pools, Ppo, Questions, Reading, Rloo
from finreason.report.quoted import PAPER_FIGURES, paper_models
from finreason.settings import Settings

# Becomes part of a path and a spreadsheet cell.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]


class Data(Settings):
    validation_share: float = Field(gt=0, lt=1)
    skip_records: list[str]
    download_host: str = Field(pattern=r"^https?://")


class Allocation(Settings):
    threads: PositiveInt
    mem_mb: PositiveInt


class ModelHardware(Allocation, Numerics):
    gpus: int = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _gpus_match_device(self) -> Self:
        if bool(self.gpus) != (self.device == "cuda"):
            raise ValueError("gpus should be 1 with device cuda, and 0 with device cpu")
        return self

    @property
    def numerics(self) -> Numerics:
        return Numerics(**self.model_dump(include=set(Numerics.model_fields)))


class Hardware(Settings):
    evidence: Allocation
    sft: ModelHardware
    mine: ModelHardware
    dpo: ModelHardware
    answer: ModelHardware
    pools: Allocation
    train_ranker: ModelHardware
    rank: ModelHardware


class StudyModel(Pretrained):
    PAPER: ClassVar[str] = "yadav"

    stands_in_for: str | None

    @model_validator(mode="after")
    def _is_in_the_paper(self) -> Self:
        known = paper_models(PAPER_FIGURES, self.PAPER)
        if self.stands_in_for not in (None, *known):
            raise ValueError(f"stands_in_for should be null or one of {', '.join(known)}")
        return self

    @property
    def pretrained(self) -> Pretrained:
        return Pretrained(id=self.id, revision=self.revision)


class Dialogue(Settings):
    models: dict[Name, StudyModel] = Field(min_length=1)
    trained_prompt: PromptName
    max_evidence_tokens: PositiveInt
    lora: Lora
    sft: Schedule
    pairs: PositiveInt
    dpo: Schedule
    decoding: Decoding
    turns: Turns


class RankingModel(StudyModel):
    PAPER: ClassVar[str] = "kim"

    role: Literal["strong", "weak"]


class Ranking(Settings):
    models: dict[Name, RankingModel]
    facts: int = Field(ge=1, le=26)  # a letter names each
    reading: Reading
    lora: Adapter
    questions: Questions
    sft: Course
    after_sft: AfterSft

    @model_validator(mode="after")
    def _fills_both_tables(self) -> Self:
        if {model.role for model in self.models.values()} != {"strong", "weak"}:
            raise ValueError("models should hold at least one strong and one weak model")
        if "none" in self.models:
            raise ValueError("models: the name none is taken by the baselines")
        return self


class Profile(Settings):
    sample: Sample | None  # None stands for the official data
    evidence: Evidence
    dialogue: Dialogue
    ranking: Ranking
    hardware: Hardware


class Params(Settings):
    profile: str
    data_dir: Annotated[str, StringConstraints(min_length=1)] | None
    seed: NonNegativeInt = Field(lt=2**32)
    data: Data
    dpo: Dpo
    ppo: Ppo
    grpo: Grpo
    rloo: Rloo
    reward: Reward
    pools: Pools
    bandit: Bandit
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

    def for_the_record(self) -> dict[str, Any]:
        """What decides the active profile's results, without a path of this machine."""
        shared = self.model_dump(exclude={"profiles": True, "data_dir": True, "data": {"download_host"}})
        return shared | {"profiles": {self.profile: self.active.model_dump()}}


def load_params(path: Path, overrides: Mapping[str, Any]) -> Params:
    try:
        # The loader that DVC uses, so that both read `5e-4` as a number and refuse a repeated key.
        content = YAML(typ="safe").load(path)
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and values")
    try:
        return Params.model_validate(_merged(content, overrides))
    except ValidationError as error:
        source = f"{path} with --config" if overrides else path
        raise InputError(f"{source} is invalid:\n  " + "\n  ".join(describe(error))) from error


def _merged(base: Any, override: Any) -> Any:
    if isinstance(base, Mapping) and isinstance(override, Mapping):
        return {**base, **{key: _merged(base.get(key), value) for key, value in override.items()}}
    # Snakemake hands `--config key=null` over as text.
    return None if override == "null" else override
