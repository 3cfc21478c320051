from functools import partial
from pathlib import Path

from finreason.errors import InputError, warn
from finreason.evaluation.parts import write_table
from finreason.evaluation.sweeps import accuracy_in, choose, trial_figures
from finreason.files import read_json, write_json


def run(
    *,
    values: list[Path] | None = None,
    verdicts: list[Path],
    outputs: list[Path],
    doses: list[Path],
    start: Path,
    compared: Path,
    chosen: Path,
    table: Path,
    names: dict[str, str],
    rate: float,
) -> None:
    """Without `values`, the run is not tuned, and its one trial has `rate`."""
    tried = list(map(read_json, values)) if values else [{}]
    shared = {**names, "learning_rate": rate, "start_accuracy": accuracy_in(start)}
    figures = map(partial(trial_figures, compared=compared), verdicts, outputs, doses, strict=True)
    trials = choose([shared | own | found for own, found in zip(tried, figures, strict=True)], list(tried[0]))
    run = f"{names['method']} on {names['model']}, {names['setting']}, from {names['start']}"
    if tried[1:] and not trials["n"].any():
        raise InputError(f"{start}: a sweep needs validation pages; raise data.validation_share")
    if tried[1:] and not trials["moved"].any():
        warn(f"{run}: no trial moved the model, so its claims are untested; add higher values to the sweep")
    elif trials["at_end_of_range"].any():
        warn(f"{run}: the best value is at an end of the sweep; add one beyond it")
    write_table(table, trials)
    write_json(chosen, tried[trials["chosen"].argmax()])
