"""A row of `results/benchmarks.csv`."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

lazy import torch

from finreason.config import Precision
lazy from finreason.models.precision import dtype_of

AUTO = Precision(device="cpu", dtype="auto", quantisation="none")
# Against the stock library in float32: without bfloat16, and with it.
TARGETS = {
    "sft_paper_recipe": (25, 90),
    "sft_same_input": (4.6, 17),
    "dpo_step": (3, 8),
    "rank_step": (4, 13),
    "decode": (3.1, 11),
}
AGAINST_FASTEST = 2


class Result(NamedTuple):
    benchmark: str
    ours: float
    baseline: float
    ratio: float  # above 1 is better
    target: float | None
    unit: str
    detail: str = ""
    peak_memory_mb: int | None = None


def rate(benchmark: str, ours: float, baseline: float, target: float | None, unit: str, detail: str = "") -> Result:
    return Result(benchmark, ours, baseline, ours / baseline, target, unit, detail)


def against_stock(
    benchmark: str, ours: float, stock: Callable[[torch.dtype, str], float], settings: Sequence[str], unit: str
) -> Iterator[Result]:
    """Against the first of the `settings` in float32, and against the fastest of them in our own precision."""
    dtype = dtype_of(AUTO)
    rates = {setting: stock(dtype, setting) for setting in settings}
    plain = rates[settings[0]] if dtype == torch.float32 else stock(torch.float32, settings[0])
    yield rate(benchmark, ours, plain, TARGETS[benchmark][dtype == torch.bfloat16], unit, settings[0])
    detail = "; ".join(f"{setting}: {speed:.3g}" for setting, speed in rates.items())
    yield rate(f"{benchmark}_fastest", ours, max(rates.values()), AGAINST_FASTEST, unit, detail)
