"""Publishing one ranker beside the other."""

import shutil

import pytest
from conftest import ROOT

from finreason.errors import InputError
from finreason.files import read_json
from finreason.papers import RANKER_PUBLICATIONS
from finreason.report import publish as publishing

RUN = {"commit": "a" * 40, "hardware": "some processor", "cores": 1, "seconds": 1, "peak_memory_mb": 1}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "join_published", lambda _: None)
    monkeypatch.setattr(publishing, "draw_published", lambda _: None)
    for role in ("strong", "weak"):
        shutil.copytree(ROOT / "results/published/cpu/ranking" / role, tmp_path / "results/ranking" / role)
    shutil.copy(ROOT / "results/published/cpu/data.csv", tmp_path / "results")
    return tmp_path / "published"


def publish(folder, pools, *names):
    stamp = {"run": RUN, "recipe": {"libraries": {}}, "outputs": {"pools": pools}}
    jobs = {name: {"artifacts/cpu/pools/hard/train.jsonl": stamp} for name in names}
    publishing.publish(folder.with_name("results"), folder, jobs, {})


def pools_on_record(folder):
    return {file.name.removesuffix("-run.json"): read_json(file)["jobs"][0]["sha256"] for file in folder.glob("*.json")}


@pytest.mark.parametrize("order", [1, -1])
def test_a_ranker_joins_the_other_only_on_the_same_pools(folder, order):
    first, second = RANKER_PUBLICATIONS[::order]
    publish(folder, "these", first)
    with pytest.raises(InputError, match=f"holds {first} with no record of the same pools"):
        publish(folder, "those", second)
    assert (pools_on_record(folder), len(list(folder.glob("ranking/*")))) == ({first: "these"}, 1)
    publish(folder, "these", second)
    assert (pools_on_record(folder), len(list(folder.glob("ranking/*")))) == ({first: "these", second: "these"}, 2)


def test_one_record_for_both_rankers_is_replaced_only_by_both(folder):
    publish(folder, "these", *RANKER_PUBLICATIONS)
    for name in RANKER_PUBLICATIONS:
        (folder / f"{name}-run.json").replace(folder / "ranking-run.json")
    with pytest.raises(InputError, match="publish_ranking replaces both"):
        publish(folder, "these", "weak_ranker")
    publish(folder, "those", *RANKER_PUBLICATIONS)
    assert pools_on_record(folder) == dict.fromkeys(RANKER_PUBLICATIONS, "those")
