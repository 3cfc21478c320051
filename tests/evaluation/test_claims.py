"""The claims, on results with known effects."""

import pandas as pd
import pytest

from finreason.evaluation.parts import ROWS, read_table, row_figures, source_of, write_table
from finreason.evaluation.verdicts import claims_table
from finreason.files import write_lines
from finreason.report.findings import findings, tally

DEMO = {"profile": "demo", "data": "sample"}
CHECKS = {"exact": True, "numeric": True, "logic": True, "reward": 1, "best_reward": 1, "evidence_lines_cut": 0}


def ranking_claims(folder, right, still=(), start="sft", quoted=None):
    """`right` has, by role, each method's right picks of 400. The `still` methods did not move their model."""
    trials = []
    for role, methods in right.items():
        part, rows = folder / "ranking" / role, []
        for setting in ("hard", "paper"):
            for method, count in methods.items():
                picks = ({"id": f"q{at}", "page": f"p{at}", "top1": at < count, "pick": 0} for at in range(400))
                write_lines(
                    file := part / f"{method}.jsonl", (own | CHECKS | {"program": "", "value": 0} for own in picks)
                )
                run = None if method in ("sft", "untrained") else "001"
                names = {"study": "ranking", "model": role, "method": method, "run": run, "setting": setting}
                more = {"start": start, "paper_accuracy": (quoted or {}).get(method), "predictions": file.name}
                rows.append(names | row_figures(file, 1) | more)
                dose = {"chosen": True, "moved": method not in still, "at_end_of_range": False, "compared_with": start}
                trials += [names | dose] if run else []
        write_table(part / ROWS, rows)
    write_table(folder / "sweeps/ranking.csv", trials)
    claims = claims_table([*folder.glob("ranking/*"), folder / "sweeps/ranking.csv"], DEMO)
    assert claims.groupby("claim")["primary"].sum().eq(1).all()
    assert claims["primary"].eq(claims["setting"] == "hard").all()
    return claims[claims["primary"]].set_index("claim", drop=False)


@pytest.mark.parametrize(
    ("weak", "strong", "verdict"), [(300, 200, "supported"), (200, 100, "not_replicated"), (240, 400, "contradicted")]
)
def test_lifting_the_weak_ranker_more_needs_a_lift(tmp_path, weak, strong, verdict):
    claims = ranking_claims(tmp_path, {"weak": {"sft": 200, "dpo": weak}, "strong": {"sft": 200, "dpo": strong}})
    assert claims["verdict"]["DPO lifts the weak ranker more than the strong one"] == verdict


def test_a_gain_is_from_the_runs_own_start_and_is_set_against_the_control(tmp_path):
    right = {"weak": {"untrained": 50, "sft": 300, "sft_continued": 200, "dpo": 120, "rloo": 260}}
    claims = ranking_claims(tmp_path, right, start="untrained", quoted={"untrained": 0.105, "dpo": 0.36})
    dpo, rloo = (claims.loc[f"{name} lifts the weak ranker"] for name in ("DPO", "RLOO"))
    assert (dpo["verdict"], dpo["effect"], dpo["paper_effect"]) == ("supported", 0.175, pytest.approx(0.255))
    assert ("loses to the control" in dpo["note"], "also beats the control" in rloo["note"]) == (True, True)
    assert (
        "(+17.5 points, from +13.7 to +21.3; the paper has +25.5; it loses to the control" in findings(claims)[0].text
    )
    assert tally(claims).startswith("Of 2 claims: 2 supported, 0 contradicted")


@pytest.mark.parametrize(
    ("right", "still", "cause"),
    [({"sft": 200, "dpo": 300}, ["dpo"], "dpo-001 did not move weak from sft"), ({"sft": 50, "dpo": 52}, [], "chance")],
)
def test_a_method_without_a_fair_trial_is_untested_whatever_its_effect(tmp_path, right, still, cause):
    claim = ranking_claims(tmp_path, {"weak": right}, still).loc["DPO lifts the weak ranker"]
    assert (claim["verdict"], cause in claim["note"], pd.isna(claim["p_holm"])) == ("untested", True, True)


def test_claims_pair_items_by_id_use_every_seed_and_say_what_was_not_run(tmp_path):
    part, rows = tmp_path / "dialogue", []
    for method, right_by_seed, asked in [
        ("zero_shot", [0], 60),
        ("sft", [50, 52, 51], 100),
        ("dpo", [10, 12, 11], 100),
    ]:
        for offset, right in enumerate(right_by_seed):
            turns = [{"id": f"t{at}", "page": f"p{at}", "execution": at < right, "steps": 1} for at in range(asked)]
            file = part / f"{method}{f'@{offset}' if offset else ''}.verdicts.jsonl"
            write_lines(file, (turn | {"evidence_lines_cut": 0} for turn in turns[:: -1 if offset else 1]))
        names = {"study": "dialogue", "model": "m", "method": method, "prompt": "calculation_only", "setting": "own"}
        figures = row_figures(part / f"{method}.json", len(right_by_seed))
        rows.append(names | figures | {"paper_accuracy": 0.1 * len(rows), "predictions": f"{method}.json"})
    write_table(part / ROWS, rows)
    assert read_table(part / ROWS)["accuracy"].tolist() == [0, 0.51, 0.11]
    unchecked = claims_table([part], DEMO).set_index("claim")["verdict"]
    assert unchecked[["SFT beats zero-shot", "DPO beats SFT"]].tolist() == ["supported", "untested"]

    dose = {"chosen": True, "moved": True, "at_end_of_range": False}
    write_table(sweep := tmp_path / "sweeps/dialogue.csv", [names | dose])
    claims = claims_table([part, sweep], DEMO).set_index("claim")
    columns = ["verdict", "effect", "seeds", "paper_effect"]
    assert claims.loc["SFT beats zero-shot", columns].tolist() == ["supported", pytest.approx(51 / 60), 3, 0.1]
    assert claims.loc["DPO beats SFT", columns].tolist() == ["contradicted", pytest.approx(-0.4), 3, 0.1]
    assert claims.loc["DPO lengthens programs", "verdict"] == "not_replicated"
    assert claims.loc["Iterative DPO beats DPO", "note"] == "DEMO, not a reproduction; idpo was not run"


@pytest.mark.parametrize(
    ("train", "test", "is_partial"), [(5474, 1147, True), (5743, 1147, False), (900, 200, False)], ids=str
)
def test_only_the_official_test_split_with_less_to_train_on_is_a_partial_copy(tmp_path, train, test, is_partial):
    sizes = {"train": train, "validation": 508, "test": test}
    splits = [{"dataset": "finqa", "split": name, "questions": size} for name, size in sizes.items()]
    write_table(table := tmp_path / "data.csv", [split | {"profile": "cpu", "data": "local"} for split in splits])
    assert ["train_data" in source_of(table, own) for own in (None, "finqa", "convfinqa")] == [*[is_partial] * 2, False]
