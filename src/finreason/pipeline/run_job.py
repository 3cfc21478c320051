"""Runs one job, given as JSON, and stamps its outputs."""

import shutil
import sys
from pathlib import Path

from finreason.errors import InputError
from finreason.files import write_json
from finreason.pipeline.call_step import call_step
from finreason.pipeline.hashes import hash_path, hash_text
from finreason.pipeline.stamps import Job, Stamp, flatten, read_stamp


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
        run = call_step(job, folder / "progress")
        stamp = Stamp(recipe=recipe, outputs=job.output_hashes(), run=run)
        shutil.rmtree(job.checkpoints, ignore_errors=True)
        write_json(folder / "spare.stamp", stamp)
        for path, spare in spares.items():
            _copy(path, spare)
    write_json(job.stamp, stamp)


def _copy(source: Path, target: Path) -> None:
    (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)


if __name__ == "__main__":
    try:
        run_job(Job.model_validate_json(sys.argv[1]))
    except InputError as error:
        sys.exit(f"Error: {error}")
