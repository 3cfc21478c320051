"""What a published run cost, beside what the `cpu` profile may cost."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

MEMORY_MB = 8000
CORES = 2


class Budget(NamedTuple):
    studies: tuple[str, ...]
    hours: float | None  # on two cores
    follows: tuple[str, ...] = ()  # studies whose jobs are already paid for


BUDGETS = [
    Budget(("dialogue",), 3.5),
    Budget(("ranking",), 3),
    Budget(("prompts", "generative", "bandit"), 2.5, follows=("dialogue", "ranking")),
    Budget(("best",), 4),
    Budget(("ablation",), None),
]


def budget_rows(records: Mapping[str, Any], profile: str) -> Iterator[dict[str, object]]:
    """From each study's run record. A job counts with the cores that it held, and once in a row."""
    for budget in BUDGETS:
        studies = [study for study in budget.studies if study in records]
        paid = {job["output"] for study in budget.follows if study in records for job in records[study]["jobs"]}
        jobs = {job["output"]: job for study in studies for job in records[study]["jobs"] if job["output"] not in paid}
        if jobs:
            yield {
                "studies": ", ".join(studies),
                "hours": sum(job["seconds"] * job.get("cores", 1) for job in jobs.values()) / CORES / 3600,
                "budget_hours": budget.hours if profile == "cpu" else None,
                "peak_memory_mb": max(job["peak_memory_mb"] for job in jobs.values()),
                "budget_memory_mb": MEMORY_MB if profile == "cpu" else None,
                "commits": " ".join(sorted({_short(job["commit"]) for job in jobs.values()})),
                "hardware": "; ".join(sorted({name for study in studies for name in records[study]["hardware"]})),
            }


def _short(commit: str) -> str:
    """With any `-dirty`."""
    return commit[:7] + commit[40:]
