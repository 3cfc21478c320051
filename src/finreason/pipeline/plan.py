"""Makes Snakemake run exactly the jobs that neither a stamp nor the job cache answers for."""

import logging
import os
import shlex
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import snakemake.jobs
from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python
from snakemake.exceptions import WorkflowError
from snakemake.io import _IOFile
from snakemake.logging import logger

from finreason.config import ModelRef
from finreason.errors import InputError
from finreason.files import write_json
from finreason.pipeline.dvc import finish_last_stage, hold_artifacts, write_tracked_keys
from finreason.pipeline.fingerprint import SOURCE_ROOT, hash_path
from finreason.pipeline.job import ENTRY_STAMP, Job, Stamp, named, read_stamp, remove_own
from finreason.pipeline.params import checkout_root
from finreason.pipeline.rows import Due, offered
from finreason.pipeline.run import FORCED
lazy from finreason.pipeline.preflight import check_ready

# The workflow's own source comes first, or an experiment's copy would run the checkout's code.
# With a fixed hash seed, PEFT writes the same bytes for the same adapter.
RUN_STEP = (
    f'PYTHONPATH={shlex.quote(str(SOURCE_ROOT))}"${{{{PYTHONPATH:+:$PYTHONPATH}}}}" '
    "TQDM_MININTERVAL=10 PYTHONHASHSEED=0 "
    f"{shlex.quote(sys.executable)} -m finreason.pipeline.run {{params.job:q}} {{log:q}}"
)
REASONS_SHOWN = 4
SLOW_STEPS = ("train_", "mine_", "measure_", "answer_", "rank_", "ask_", "download_")


def refuse(cause: object) -> NoReturn:
    print(f"Error: {cause}", file=sys.stderr, flush=True)
    # Snakemake would answer any exception with a traceback.
    os._exit(1)


class Planner:
    """Snakemake has no hook between planning and running. Its version is pinned, and the scenarios are tests."""

    def __init__(self, workflow: Any, artifacts: str, title: str) -> None:
        self._workflow, self._artifacts, self._title = workflow, Path(artifacts), title
        self.obsolete: list[str] = []  # the results of studies that this run lacks
        self.when_done: dict[str, Callable[[], None]] = {}  # by a file or rule that the targets need
        self._locks = ExitStack()
        self._changed: list[Path] = []
        self._is_running = False
        self._build_dag, workflow._build_dag = workflow._build_dag, self._plan
        self._execute, workflow.execute = workflow.execute, self._run
        # Dates mean nothing once git or DVC has touched a file.
        _IOFile.is_newer = _do_nothing
        # Snakemake would delete an output folder with the user's files in it. A job replaces only its own.
        snakemake.jobs.Job.remove_existing_output = snakemake.jobs.Job.cleanup = _do_nothing

    def step(
        self, name: str, processes: int = 1, unstamped: Any = None, looked_up: Any = (), **parameters: Any
    ) -> Callable[..., str]:
        """A rule's `job` parameter. Each argument is a value, or a function of the wildcards. `Job` explains them."""

        def describe(wildcards: Any, input: Any, output: Any) -> str:
            def value_of(given: Any) -> Any:
                return given(wildcards) if callable(given) else given

            values = {key: value_of(value) for key, value in parameters.items()}
            models = {key: getattr(value, "encoder", value) for key, value in values.items()}
            first = Path(output[0])
            stamp = self._artifacts / "report" / Path(*first.parts[1:]) / ENTRY_STAMP
            return Job(
                step=name,
                inputs=dict(input.items()),
                outputs=dict(output.items()),
                # Without the defaults, a new field leaves the jobs that do not use it as they are.
                parameters={key: _plain(value) for key, value in values.items()},
                unstamped=to_jsonable_python(value_of(unstamped) or {}),
                processes=processes,
                watched={key: m.folder for key, m in models.items() if isinstance(m, ModelRef) and m.folder},
                looked_up=value_of(looked_up),
                stamp=Path(f"{first}.stamp") if first.is_relative_to(self._artifacts) else stamp,
                root=checkout_root(Path.cwd()),
            ).model_dump_json()

        return describe

    def lineage(self, outputs: Iterable[str]) -> dict[str, Stamp]:
        """The stamp of every job that led to `outputs`, by its first output, earliest first."""
        dag, wanted = self._workflow.dag, set(outputs)
        needed = set(dag.bfs(dag.dependencies, *(job for job in dag.jobs if wanted.intersection(job.output))))
        stamps = {job.label: read_stamp(job.stamp) for node, job in self._jobs().items() if node in needed}
        return {label: stamp for label, stamp in stamps.items() if stamp}

    def _jobs(self) -> dict[Any, Job]:
        """By Snakemake's job, each after those that it needs."""
        levels = (
            sorted(level, key=lambda node: list(map(str, node.output))) for level in self._workflow.dag.toposorted()
        )
        return {node: Job.model_validate_json(node.params.job) for level in levels for node in level if node.output}

    def _run(self, *arguments: Any, **options: Any) -> None:
        workflow = self._workflow
        if not workflow.is_main_process or options["executor_plugin"].common_settings.dryrun_exec:
            self._execute(*arguments, **options)
            return
        self._is_running = True
        with self._locks:
            try:
                # Unlike Snakemake's own lock, this one ends with its process, so a killed run can simply be repeated.
                self._locks.enter_context(FileLock(".snakemake/run.lock", blocking=False))
                write_tracked_keys()
                self._execute(*arguments, **options)
                self._check_unchanged(self._jobs().values())
                for name in (name for node in workflow.dag.jobs for name in (node.rule.name, *node.output)):
                    self.when_done.get(name, lambda: None)()
            except Timeout:
                refuse("another run is using this folder; wait for it, or use a second checkout")
            except InputError as error:
                refuse(error)
            except WorkflowError as error:
                # Each job that failed has said why.
                if "At least one job" not in str(error):
                    raise
                refuse("a job failed. What has finished is kept; run again to go on")
        finish_last_stage(self._changed)

    def _plan(self) -> None:
        self._build_dag()
        if not self._workflow.is_main_process:
            return
        dag, jobs, hasher = self._workflow.dag, self._jobs(), _Hashes()
        forced = {n for n in jobs if n.rule in dag.forcerules or dag.forcefiles.intersection(n.output)}
        reasons: dict[Any, str] = {}
        found = []
        for node, job in jobs.items():
            if node in forced or reasons.keys() & dag.dependencies[node].keys():
                reasons[node] = "forced" if node in forced else ""
            elif job.holds(recipe := job.recipe(hasher), hasher):
                if self._is_running:
                    job.keep(recipe)
            elif cached := job.find(recipe):
                found.append((job, cached))
                hasher.update({path: cached[1].outputs[name] for name, path in named(job.outputs).items()})
            else:
                reasons[node] = recipe.change_from(stamp.recipe) if (stamp := read_stamp(job.stamp)) else ""
        due = [jobs[node] for node in reasons]
        if self._is_running:
            self._begin(due, [job for job, _ in found], max((n.resources.get("gpu", 0) for n in reasons), default=0))
            write_json(FORCED, [jobs[node].label for node in forced])
            for job, cached in found:
                job.restore(*cached)
            if not self._workflow.non_local_exec:
                needs = {n: [jobs[other].label for other in dag.dependencies[n] if other in reasons] for n in reasons}
                self._locks.enter_context(offered([Due(job=jobs[n], log=n.log[0], needs=needs[n]) for n in reasons]))
        self._show({jobs[node].label: reason for node, reason in reasons.items() if reason}, due, len(found))
        dag.forcefiles.update(file for node in reasons for file in node.output)
        dag._reason.clear()
        self._workflow.iocache.clear()
        # In a dry run, what the cache would restore is still missing.
        with patch.object(snakemake.jobs.Job, "missing_output", _nothing_missing):
            self._workflow.async_run(dag.update_needrun())

    def _begin(self, due: list[Job], restored: list[Job], gpus: int) -> None:
        """Nothing is changed until the run is known to be possible. On a cluster, the GPUs are elsewhere."""
        if due:
            check_ready(due, 0 if self._workflow.non_local_exec else gpus)
        if due or restored:
            self._locks.enter_context(hold_artifacts())
        for path in self.obsolete:
            remove_own(Path(path))
        self._changed = [job.stamp for job in due + restored]
        if not self._workflow.output_settings.verbose and not self._workflow.non_local_exec:
            logger.addFilter(_Progress(len(due)))

    def _show(self, reasons: dict[str, str], due: list[Job], restored: int) -> None:
        if due or restored:
            steps = Counter(job.step for job in due).items()
            lines = [
                f"{self._title}. Jobs to run: {len(due)}" + (f"; from the job cache: {restored}" if restored else "")
            ]
            lines += [", ".join(f"{n} {step}" for step, n in steps if step.startswith(SLOW_STEPS))]
            lines += [f"{label}: {reason}" for label, reason in reasons.items()][
                : REASONS_SHOWN if self._is_running else None
            ]
            print(*filter(None, lines), sep="\n  ", file=sys.stderr, flush=True)

    def _check_unchanged(self, jobs: Iterable[Job]) -> None:
        """Whatever changed files under a run, it must not end well on a mixture."""
        hasher = _Hashes()
        if changed := next((job for job in jobs if not job.holds(job.recipe(hasher), hasher)), None):
            raise InputError(f"{changed.label}, or what it is made from, changed during the run; run again")


class _Hashes(dict[Path, str | None]):
    def __call__(self, path: Path) -> str | None:
        return self[path] if path in self else self.setdefault(path, hash_path(path))


class _Progress(logging.Filter):
    """One line a job, in place of Snakemake's ten. `--verbose` brings those back."""

    def __init__(self, total: int) -> None:
        self._total, self._started = total, 0

    def filter(self, record: logging.LogRecord) -> bool:
        event = str(getattr(record, "event", ""))
        if event == "job_info" and (outputs := getattr(record, "output", None)):
            self._started += 1
            rule, output = getattr(record, "rule_name", ""), outputs[0]
            print(f"[{self._started}/{self._total}] {rule}: {output}", file=sys.stderr, flush=True)
        text = record.getMessage() if record.msg else ""
        # A step that fails has said why, and Snakemake would add its whole command line.
        if "finreason.pipeline.run" in f"{text} {getattr(record, 'shellcmd', '')}":
            return False
        return record.levelno >= logging.WARNING or text.startswith("Nothing to be done")


def _plain(value: Any) -> Any:
    return to_jsonable_python(value.model_dump(exclude_defaults=True) if hasattr(value, "model_dump") else value)


async def _do_nothing(*_: Any, **__: Any) -> bool:
    return False


async def _nothing_missing(*_: Any) -> AsyncIterator[str]:
    for file in list[str]():
        yield file
