"""How the steps without a language model grow with the number of records."""

import importlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from finreason.config import Params, Profile
from finreason.data.evidence import full_report
from finreason.data.schema import REPORTING_SPLIT, Conversation, Evidenced
from finreason.evaluation.parts import System, write_table
from finreason.files import read_json, read_lines, write_json_list, write_lines
from finreason.generation.prompts import Reply
from finreason.papers import PAPER_FIGURES
from tools.benchmarks.processes import in_new_process
from tools.benchmarks.results import Result

FACTOR = 10
# Steps that fit trees go from a fiftieth of the data to a fifth, to stay within the time.
FITTED_SHARE = 50
TARGET = 0.8
MOST_RUNS, ENOUGH_SECONDS = 2, 12

Call = tuple[str, str, dict[str, Any]]  # a name, a step, and its arguments


def scaling_results(data_dir: Path, scratch: Path, params: Params, profile: Profile) -> list[Result]:
    """The worst step, then each."""
    usual, larger = (
        {
            name: in_new_process(_timed, step, own)
            for name, step, own in _calls(data_dir, scratch / str(n), n, params, profile)
        }
        for n in (1, FACTOR)
    )
    results = []
    for name, (seconds, memory) in larger.items():
        limit, detail = FACTOR * usual[name][0], f"{name}; {usual[name][1]} MB at the usual size"
        results.append(Result(f"scaling_{name}", seconds, limit, limit / seconds, TARGET, "s", detail, memory))
    return [min(results, key=lambda result: result.ratio)._replace(benchmark="scaling"), *results]


def _calls(data_dir: Path, folder: Path, copies: int, params: Params, profile: Profile) -> Iterator[Call]:
    """Each call reads what those before it wrote."""
    for dataset, reporting in REPORTING_SPLIT.items():
        raw = [folder / dataset / f"{split}.json" for split in ("train", reporting)]
        for path in raw:
            records = read_json(data_dir / dataset / path.name)
            renamed = (
                {**r, "id": f"{n}{r['id']}", "filename": f"{n}{r['filename']}"} for n in range(copies) for r in records
            )
            write_json_list(path, renamed)
        conversations = [folder / dataset / f"{split}.jsonl" for split in ("train", "validation", reporting)]
        splits = {"conversations": conversations, "triples": [folder / "triples" / path.name for path in conversations]}
        settings: dict[str, Any] = {
            "dataset": dataset,
            "validation_share": params.data.validation_share,
            "skip_records": [],
        }
        yield f"prepare_{dataset}", "prepare_dataset", {"raw": raw, **splits, **settings}
        train = conversations[0].read_bytes().splitlines(keepends=True)
        (folder / dataset / "few.jsonl").write_bytes(b"".join(train[: max(40 * copies, len(train) // FITTED_SHARE)]))

    out, alone = folder / "out.jsonl", {"held_out": [], "train": folder / "finqa/few.jsonl"}
    few, retriever = folder / "convfinqa/few.jsonl", folder / "retriever.safetensors"
    yield "retriever", "fit_retriever", {"train": few, "retriever": retriever, "out_of_fold": folder / "scores"}
    shown = {"split": few, "retriever": retriever, "evidenced": out, "settings": profile.evidence}
    yield "evidence", "select_evidence", shown
    yield "hard_pools", "build_pools", {**alone, "pools": [out], "hard": params.pools.hard, "seed": 0}
    whole = {"train": folder / "finqa/train.jsonl", "seed": 0}
    yield "paper_pools", "build_pools", {**whole, "held_out": [], "pools": [out], "hard": None}
    yield "bandit", "play_bandit", {**whole, "runs": out, "curve": folder / "curve.csv", "settings": params.bandit}

    dev = read_lines(folder / "convfinqa/dev.jsonl", Conversation)
    write_lines(folder / "shown", (Evidenced(**dict(c), evidence=full_report(c.report, len(c.questions))) for c in dev))
    # Every turn repeats the first one's program, so that some are right and most need a diagnosis.
    replies = (Reply(id=t.id, text=c.gold[0].program, tokens=1, evidence_lines_cut=0) for c in dev for t in c.triples())
    write_lines(folder / "replies", replies)
    scored = {"predictions": folder / "predictions", "verdicts": folder / "verdicts"}
    read = {"replies": folder / "replies", "split": folder / "shown", "prompt": "calculation_only", "history": "own"}
    yield "score", "score_replies", read | scored
    system = System(study="dialogue", model="model", method="sft", setting="own", prompt="calculation_only")
    write_table(folder / "data.csv", [{"dataset": "", "split": "", "questions": 0, "profile": "any", "data": "any"}])
    names = {"location": "", "systems": [system], "data_table": folder / "data.csv"}
    files = {name: [path] for name, path in scored.items()}
    yield "tabulate", "tabulate", {**files, **names, "paper_figures": PAPER_FIGURES, "part": folder / "part"}


def _timed(step: str, arguments: dict[str, Any]) -> float:
    run = importlib.import_module(f"finreason.steps.{step}").run
    times: list[float] = []
    # A short step is timed again, as one stall of the disk or the machine would decide its ratio.
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        if "part" in arguments:
            shutil.rmtree(arguments["part"], ignore_errors=True)
        began = time.perf_counter()
        run(**arguments)
        times.append(time.perf_counter() - began)
    return min(times)
