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
from tools.benchmarks.commands import ask_results, score_result
from tools.benchmarks.results import AUTO, Result
from tools.benchmarks.scaling import scaling_results
from tools.benchmarks.workload import Workload
lazy from finreason.models.precision import dtype_name
lazy from tools.benchmarks.decoding import decode_results
lazy from tools.benchmarks.dpo import dpo_results
lazy from tools.benchmarks.large import large_results
lazy from tools.benchmarks.ranking import rank_results
lazy from tools.benchmarks.sft import sft_results

TABLE = Path("results/benchmarks.csv")
PROFILE, LARGE_MODEL = "cpu", "smollm2-1.7b"


def main(data_dir: Annotated[Path | None, typer.Option(help="Real data. By default, generated data.")] = None) -> None:
    results = []
    with reported(), TemporaryDirectory() as scratch:
        for result in _results(data_dir, Path(scratch)):
            target = f"; the target is {result.target}" if result.target else ""
            print(f"{result.benchmark}: {result.ours:.3g} {result.unit}, ratio {result.ratio:.2f}{target}", flush=True)
            results.append(result)
    source = {"profile": PROFILE, "data": "local" if data_dir else "sample", "hardware": hardware()}
    source["dtype"] = dtype_name(AUTO)
    write_table(TABLE, [r._asdict() | {"peak_memory_mb": str(r.peak_memory_mb or "")} | source for r in results])
    missed = [result.benchmark for result in results if result.ratio < (result.target or 0)]
    print(f"Wrote {TABLE}. " + (f"Below target: {', '.join(missed)}." if missed else "Every target is met."))


def _results(data_dir: Path | None, scratch: Path) -> Iterator[Result]:
    params = load_params(Path("params.yaml"), {"profile": PROFILE})
    work, adapter = Workload(params.active, data_dir, scratch), scratch / "adapter"
    # These measure the memory of child processes, so they come before this one grows.
    yield from ask_results(work.raw("convfinqa", "dev"), scratch)
    yield score_result(work.raw("convfinqa", "dev"), scratch)
    yield from scaling_results(work.data_dir, scratch, params, params.active)
    yield from large_results(work, params.models[LARGE_MODEL])
    # For the baselines too.
    tune_process()
    yield from sft_results(work, adapter)
    yield from dpo_results(work, adapter)
    yield from decode_results(work, adapter)
    yield from rank_results(work, params.pools.hard)


if __name__ == "__main__":
    typer.run(main)
