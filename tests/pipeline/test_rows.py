"""Which jobs a scoring process takes beside its own."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from finreason.pipeline.job import Job
from finreason.pipeline.rows import Due, offered, run_with_other_rows


def due(name, step="answer_conversations", model="small", needs=()):
    job = Job(step=step, outputs={"out": Path(name)}, parameters={"model": model}, stamp=Path(), root=Path())
    return Due(job=job, log=Path(f"{name}.log"), needs=list(needs))


ROWS = {
    row.job.label: row
    for row in (
        due("train", "train_dpo"),
        due("sft"),
        due("sft-gold", needs=["sft"]),
        due("zero_shot"),
        due("dpo", needs=["train"]),
        due("large", model="large"),
    )
}


@pytest.fixture(autouse=True)
def run_under_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with offered(list(ROWS.values())):
        yield


def start(name, act=lambda _: 0):
    """As Snakemake would. Gives the status, and the jobs that this process ran."""
    ran = []

    def run(job, log):
        assert log == ROWS[job.label].log
        ran.append(job.label)
        return act(job.label)

    return run_with_other_rows(ROWS[name].job, ROWS[name].log, run), ran


def test_a_process_takes_the_ready_rows_of_its_own_model_and_each_runs_once():
    assert start("zero_shot") == (0, ["zero_shot", "sft", "sft-gold"])
    assert start("train") == (0, ["train"])
    assert start("sft") == start("sft-gold") == (0, [])
    assert start("dpo") == (0, ["dpo"])
    assert start("large") == (0, ["large"])


def test_a_failure_is_its_own_rows_and_ends_the_sharing_and_a_retry_runs():
    assert start("zero_shot", lambda name: int(name == "sft")) == (0, ["zero_shot", "sft"])
    assert start("sft") == (1, [])
    assert start("sft") == (0, ["sft"])


def test_a_process_whose_row_is_taken_does_others_and_ends_only_when_its_own_is_done():
    taken, helped = Event(), Event()

    def hold(name):
        if name == "sft":
            taken.set()
            assert helped.wait(10)
        return 0

    start("train")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(start, "zero_shot", hold)
        assert taken.wait(10)
        status, second = start("sft", lambda _: helped.set() or 0)
    assert (status, second[0]) == (0, "dpo")
    assert sorted(first.result()[1] + second) == ["dpo", "sft", "sft-gold", "zero_shot"]
