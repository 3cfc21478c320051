"""`python -m tools.benchmarks [--data-dir DIR]`, from the root of a checkout."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from finreason.cli import reported
from finreason.evaluation.parts import write_table
from finreason.pipeline.params import load_params
from finreason.pipeline.process import tune_process
from finreason.pipeline.run import hardware
from tools.benchmarks.asking import ask_results
from tools.benchmarks.results import Result
from tools.benchmarks.scaling import scaling_results
from tools.benchmarks.workload import Workload
lazy from tools.benchmarks.decoding import decode_result
lazy from tools.benchmarks.ranking import rank_result
lazy from tools.benchmarks.sft import sft_results

TABLE = Path("results/benchmarks.csv")
PROFILE = "cpu"


def main(data_dir: Annotated[Path | None, typer.Option(help="Real data. By default, generated data.")] = None) -> None:
    source = {"profile": PROFILE, "data": "local" if data_dir else "sample", "hardware": hardware()}
    results = []
    with reported(), TemporaryDirectory() as scratch:
        for result in _results(data_dir, Path(scratch)):
            print(f"{result.benchmark}: {result.ratio:.2f}, against a target of {result.target}", flush=True)
            results.append(result)
    write_table(TABLE, [r._asdict() | {"peak_memory_mb": str(r.peak_memory_mb or "")} | source for r in results])
    missed = [result.benchmark for result in results if result.ratio < result.target]
    print(f"Wrote {TABLE}. " + (f"Below target: {', '.join(missed)}." if missed else "Every target is met."))


def _results(data_dir: Path | None, scratch: Path) -> Iterator[Result]:
    params = load_params(Path("params.yaml"), {"profile": PROFILE})
    work = Workload(params.active, data_dir, scratch)
    # These measure the memory of child processes, so they come before this one grows.
    yield from ask_results(work.raw("convfinqa", "dev"), scratch)
    yield from scaling_results(work.data_dir, scratch, params, params.active)
    # For the baselines too.
    tune_process()
    yield from sft_results(work, scratch / "adapter")
    yield decode_result(work, scratch / "adapter")
    yield rank_result(work, params.pools.hard)


if __name__ == "__main__":
    typer.run(main)
