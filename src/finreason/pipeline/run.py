"""Runs one job, given as JSON, in this process or in several, unless the cache has it."""

import gc
import importlib
import inspect
import os
import platform
import shutil
import socket
import subprocess
import sys
import time
import traceback
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import TextIO

from filelock import FileLock
from pydantic import validate_call
lazy import torch
lazy from torch.multiprocessing.spawn import ProcessExitedException, start_processes

from finreason.config import Precision
from finreason.errors import InputError
from finreason.files import read_json, write_json
from finreason.models.memory import peak_resident_mb
from finreason.pipeline.fingerprint import hash_path
from finreason.pipeline.job import CHECKPOINTS, ENTRY_STAMP, Files, Job, Recipe, Run, Stamp, named
from finreason.pipeline.process import hide_unused_libraries, tune_process
from finreason.pipeline.rows import run_with_other_rows
lazy from finreason.models.precision import dtype_name

# The jobs that `--forcerun` names in this run, which the cache must not answer for.
FORCED = Path(".snakemake/forced.json")
PROGRESS_SECONDS = 60
TRACEBACK_LINES = 25


def run_job(job: Job) -> None:
    recipe = job.recipe()
    is_forced = FORCED.exists() and job.label in read_json(FORCED)
    # Two queued experiments may need the same job, and the second then waits for the first.
    with FileLock(job.entry(recipe).with_suffix(".lock")):
        found = None if is_forced else job.find(recipe)
        if found:
            print("Restored from the job cache")
        job.restore(*(found or _make(job, recipe)))


def _make(job: Job, recipe: Recipe) -> tuple[Path, Stamp]:
    """The step writes into the cache, so that a failure leaves no half of an output in the user's way."""
    entry, checkpoints = job.entry(recipe), job.root / CHECKPOINTS / recipe.key
    draft = entry.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    staged = {path: draft / name for name, path in named(job.outputs).items()}
    for path in staged.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    outputs: Files = {
        name: staged[paths] if isinstance(paths, Path) else [staged[path] for path in paths]
        for name, paths in job.outputs.items()
    }
    run = call_step(job.model_copy(update={"outputs": outputs}), checkpoints / "progress")
    stamp = Stamp(recipe=recipe, outputs={name: hash_path(draft / name) for name in recipe.outputs}, run=run)
    if missing := [name for name, digest in stamp.outputs.items() if digest is None]:
        raise InputError(f"the step did not write {', '.join(missing)}")
    if (now := job.recipe()) != recipe:
        shutil.rmtree(checkpoints, ignore_errors=True)
        raise InputError(f"{now.change_from(recipe)}, while the job ran; run again")
    write_json(draft / ENTRY_STAMP, stamp)
    shutil.rmtree(entry, ignore_errors=True)
    draft.rename(entry)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return entry, stamp


def call_step(job: Job, checkpoints: Path) -> Run:
    earlier = _earlier_seconds(checkpoints)
    run = _call(job, checkpoints) if job.processes == 1 else _call_in_processes(job, checkpoints)
    return run.model_copy(update={"seconds": round(earlier + run.seconds, 1)})


def _earlier_seconds(checkpoints: Path) -> float:
    """The time that a resumed job has had: each earlier attempt's, up to the last progress that it saved."""
    note, draft = checkpoints.with_name("earlier-seconds.json"), checkpoints.with_name("earlier-seconds.draft")
    seconds = 0.0
    if note.exists() and checkpoints.exists():
        saved = max((path.stat().st_mtime for path in checkpoints.rglob("*")), default=0)
        seconds = read_json(note) + max(0, saved - note.stat().st_mtime)
    write_json(draft, seconds)
    draft.replace(note)
    return seconds


def _call(job: Job, checkpoints: Path) -> Run:
    started, commit, resumed = time.monotonic(), _commit(), checkpoints.exists()
    step = importlib.import_module(job.module).run
    # No later collection needs to walk the libraries.
    gc.freeze()
    extra = {"checkpoints": checkpoints} if "checkpoints" in inspect.signature(step).parameters else {}
    validate_call(step)(**job.inputs, **job.outputs, **job.parameters, **job.unstamped, **extra)
    precision = job.parameters.get("precision")
    return Run(
        commit=commit,
        hardware=hardware(),
        # Snakemake sets this to the rule's threads.
        cores=int(os.environ.get("OMP_NUM_THREADS", "1")) * job.processes,
        seconds=time.monotonic() - started,
        peak_memory_mb=peak_resident_mb(),
        resumed=resumed,
        dtype=precision and dtype_name(Precision(**precision)),
    )


def _call_in_processes(job: Job, checkpoints: Path) -> Run:
    """Unlike those of `accelerate launch`, these processes end when the job is killed, and need no MPI on a CPU."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:
        try:
            start_processes(_work, (job, checkpoints, port, Path(folder)), job.processes)
        except ProcessExitedException as error:
            raise InputError(str(error)) from None
        return Run.model_validate_json(Path(folder, "0.json").read_bytes())


def _work(rank: int, job: Job, checkpoints: Path, port: int, runs: Path) -> None:
    tune_process()
    threads = max(1, torch.get_num_threads() // job.processes)
    torch.set_num_threads(threads)
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), OMP_NUM_THREADS=str(threads))
    for scope in ("", "LOCAL_"):
        os.environ.update({f"{scope}RANK": str(rank), f"{scope}WORLD_SIZE": str(job.processes)})
    try:
        write_json(runs / f"{rank}.json", _call(job, checkpoints))
    except InputError as error:
        sys.exit(f"\nError: {error}")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def _commit() -> str:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()

    commit = git("rev-parse", "--verify", "--quiet", "HEAD") or "unknown"
    return f"{commit}-dirty" if git("status", "--porcelain", "src", "rules", "workflow") else commit


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    # Virtual machines give one name to processors that differ threefold in speed.
    flags = next((line.split() for line in lines if line.startswith("flags")), [])
    vectors = " (AVX-512)" if "avx512f" in flags else " (AVX2)" if "avx2" in flags else ""
    gpu = f", {torch.cuda.get_device_name()}" if "torch" in sys.modules and torch.cuda.is_initialized() else ""
    return f"{name}{vectors}, {os.cpu_count()} cores{gpu}"


def main(job: Job, log: Path) -> int:
    """All output goes to the log. The terminal gets warnings, errors, and a long job's last line once a minute."""
    terminal = os.fdopen(os.dup(2), "w", buffering=1)
    tune_process()
    status = run_with_other_rows(job, log, partial(_run_logged, terminal))
    lines = _lines(log)
    terminal.writelines(f"{line}\n" for line in lines if line.startswith("Warning: "))
    if status:
        start = next((at for at, line in enumerate(lines) if line.startswith("Error: ")), -TRACEBACK_LINES)
        print(f"{job.label} failed; its log is {log}", *lines[start:], sep="\n", file=terminal)
    return status


def _run_logged(terminal: TextIO, job: Job, log: Path) -> int:
    if precision := job.parameters.get("precision"):
        hide_unused_libraries(quantised=precision["quantisation"] != "none")
        # An earlier row's model is freed.
        gc.collect()
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    ended = Event()
    Thread(target=_show_progress, args=(job, log, terminal, ended), daemon=True).start()
    try:
        run_job(job)
        return 0
    except InputError as error:
        print(f"\nError: {error}")
    except Exception:
        traceback.print_exc()
    finally:
        ended.set()
        sys.stdout.flush()
    return 1


def _show_progress(job: Job, log: Path, terminal: TextIO, ended: Event) -> None:
    while not ended.wait(PROGRESS_SECONDS):
        bars = [line for line in _lines(log) if "%|" in line]
        print(f"        {job.label}: {bars[-1] if bars else 'running'}"[:160], file=terminal)


def _lines(log: Path) -> list[str]:
    return [line for line in log.read_text(errors="replace").splitlines() if line.strip()]


if __name__ == "__main__":
    # Taking PyTorch's modules apart would take a second.
    os._exit(main(Job.model_validate_json(sys.argv[1]), Path(sys.argv[2])))
