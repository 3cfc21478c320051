"""Runs one job, given as JSON, and stamps its outputs."""

import importlib
import inspect
import os
import platform
import shutil
import subprocess
import sys
import time
from pathlib import Path

from pydantic import validate_call

from finreason.errors import InputError
from finreason.files import write_json
from finreason.modeling.cost import peak_resident_mb
from finreason.pipeline.hashes import hash_path, hash_text
from finreason.pipeline.stamps import Job, Run, Stamp, flatten, read_stamp


def run_job(job: Job) -> None:
    # Taken first, so that an edit made while the job runs leaves it stale.
    recipe = job.recipe()
    job.stamp.unlink(missing_ok=True)
    # Named by the recipe, so that a job never resumes from other parameters, data or code.
    folder = job.checkpoints / hash_text(recipe.model_dump_json())[:16]
    # `dvc exp run` deletes what a killed or failed run had finished, so a spare copy waits here.
    spares = {path: folder / f"spare-{name}" for name, path in flatten(job.outputs)}
    stamp = read_stamp(folder / "spare.stamp")
    if stamp and list(stamp.outputs.values()) == [hash_path(spare) for spare in spares.values()]:
        print("Restoring what an interrupted run had finished")
        for path, spare in spares.items():
            _copy(spare, path)
    else:
        run = _call_step(job, folder / "progress")
        stamp = Stamp(recipe=recipe, outputs=job.output_hashes(), run=run)
        shutil.rmtree(job.checkpoints, ignore_errors=True)
        write_json(folder / "spare.stamp", stamp)
        for path, spare in spares.items():
            _copy(path, spare)
    write_json(job.stamp, stamp)


def _call_step(job: Job, checkpoints: Path) -> Run:
    started, commit, resumed = time.monotonic(), _commit(), checkpoints.exists()
    step = importlib.import_module(job.module).run
    extra = {"checkpoints": checkpoints} if "checkpoints" in inspect.signature(step).parameters else {}
    validate_call(step)(**job.inputs, **job.outputs, **job.parameters, **extra)
    return Run(
        read=[path for _, path in flatten(job.inputs)],
        commit=commit,
        hardware=_hardware(),
        seconds=round(time.monotonic() - started, 1),
        peak_memory_mb=peak_resident_mb(),
        resumed=resumed,
    )


def _copy(source: Path, target: Path) -> None:
    (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)


def _commit() -> str:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()

    commit = git("rev-parse", "--verify", "--quiet", "HEAD") or "unknown"
    return f"{commit}-dirty" if git("status", "--porcelain", "src", "rules", "workflow") else commit


def _hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    torch = sys.modules.get("torch")
    gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    return f"{name}, {os.cpu_count()} cores{gpu}"


if __name__ == "__main__":
    try:
        run_job(Job.model_validate_json(sys.argv[1]))
    except InputError as error:
        sys.exit(f"Error: {error}")
