"""Lets one process score all the rows of a run that share a base model, so that they start up once.

Each row stays a job with its own recipe, log and stamp. Snakemake still starts it, and it then finds its work done.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter

from finreason.pipeline.fingerprint import hash_text
from finreason.pipeline.job import Job

SCORING_STEPS = ("answer_conversations", "measure_on_pairs", "rank_pools")
_RUNS, _VARIABLE = Path(".snakemake/rows"), "FINREASON_ROWS"


class Due(BaseModel):
    job: Job
    log: Path
    needs: list[str]  # the labels of due jobs


_DUE = TypeAdapter(list[Due])


@contextmanager
def offered(due: Sequence[Due]) -> Iterator[None]:
    """To the jobs that start meanwhile. A process left by a killed run loses its folder, and takes no more rows."""
    shutil.rmtree(_RUNS, ignore_errors=True)
    _RUNS.mkdir(parents=True)
    with TemporaryDirectory(dir=_RUNS) as folder:
        Path(folder, "due.json").write_bytes(_DUE.dump_json([row for row in due if row.job.step in SCORING_STEPS]))
        os.environ[_VARIABLE] = folder
        try:
            yield
        finally:
            del os.environ[_VARIABLE]


def run_with_other_rows(job: Job, log: Path, run: Callable[[Job, Path], int]) -> int:
    """The status of `job`, whichever process ran it."""
    if _VARIABLE not in os.environ:
        return run(job, log)
    rows = _Rows(Path(os.environ[_VARIABLE]), run)
    if job.step in SCORING_STEPS and rows.status(job.label) is None:
        rows.take(job, log)
        while any(rows.take(other.job, other.log) for other in rows.ready_beside(job)):
            pass
    rows.take(job, log, wait=True)
    return rows.collect(job.label)


class _Rows:
    def __init__(self, folder: Path, run: Callable[[Job, Path], int]) -> None:
        self._folder, self._run = folder, run

    def take(self, job: Job, log: Path, *, wait: bool = False) -> bool:
        """Runs a job, unless another process has it or had it."""
        with suppress(Timeout), FileLock(self._file(job.label, "lock"), blocking=wait):
            if self.status(job.label) is None:
                failed = self._run(job, log)
                self._file(job.label, "failed" if failed else "done").touch()
                if failed:
                    (self._folder / "due.json").unlink(missing_ok=True)
                return True
        return False

    def ready_beside(self, job: Job) -> Iterator[Due]:
        """None once a job has failed, as the run is then ending."""
        with suppress(FileNotFoundError):
            for other in _DUE.validate_json((self._folder / "due.json").read_bytes()):
                if _model_of(other.job) == _model_of(job) and all(self.status(need) == 0 for need in other.needs):
                    yield other

    def status(self, label: str) -> int | None:
        return 0 if self._file(label, "done").exists() else 1 if self._file(label, "failed").exists() else None

    def collect(self, label: str) -> int:
        """A failure is told once, so that `--retries` runs the job again."""
        self._file(label, "failed").unlink(missing_ok=True)
        return int(self.status(label) != 0)

    def _file(self, label: str, kind: str) -> Path:
        return self._folder / f"{hash_text(label)[:32]}.{kind}"


def _model_of(job: Job) -> tuple[object, ...]:
    return job.step, job.parameters.get("model"), job.parameters.get("precision")
