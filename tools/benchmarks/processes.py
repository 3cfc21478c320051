"""A measurement in a process of its own."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from finreason.models.memory import peak_resident_mb
from finreason.pipeline.process import tune_process


def in_new_process(measure: Callable[..., float], *arguments: Any) -> tuple[float, int]:
    """With its peak memory, which a fork server's children do not inherit."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_measured, measure, *arguments).result()


def _measured(measure: Callable[..., float], *arguments: Any) -> tuple[float, int]:
    tune_process()
    return measure(*arguments), peak_resident_mb()
