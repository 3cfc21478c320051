"""The bandit section of `params.yaml`."""

from pydantic import Field

from finreason.settings import Settings

ARMS = ("overlap", "max_value", "random")


class Bandit(Settings):
    episodes: int = Field(ge=1, le=100_000)
    epsilon: float = Field(ge=0, le=1)
    seeds: int = Field(ge=2, le=1000)
    window: int = Field(ge=1)
