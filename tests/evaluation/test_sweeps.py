"""Choosing a trial, and the steps around it."""

import pytest

from finreason.config import EpochConfig, Objective
from finreason.evaluation.parts import read_table, write_table
from finreason.evaluation.sweeps import choose
from finreason.files import read_json, write_json, write_lines
from finreason.models.tuning import tuned
from finreason.steps import choose_trial, join_sweeps, set_trial, tabulate_gains, tabulate_trials

RATES = [5e-6, 1.5e-5, 5e-5, 1.5e-4]


@pytest.mark.parametrize(
    ("study", "start", "changed", "gains", "chosen", "moved"),
    [
        ("dialogue", 0.85, [0.03, 0.05, 0.3, 0.7], [1, 1, 1, 1], 1, True),
        ("dialogue", 0.85, [0.03, 0.05, 0.3, 0.7], [1, 0, 1, 1], 2, True),
        ("ranking", 0.85, [0.02, 0.05, 0.3, 0.7], [1, 1, 1, 1], 0, True),
        ("ranking", 0.8, [0.02, 0.05, 0.3, 0.7], [1, 1, 1, 1], 1, True),
        ("ranking", 0.5, [0, 0, 0.04, 0.01], [1, 1, 1, 1], 2, False),
    ],
)
def test_a_harmful_method_is_not_tuned_into_doing_nothing(study, start, changed, gains, chosen, moved):
    columns = ("learning_rate", "validation_accuracy", "changed_share", "objective_gain")
    rows = zip(RATES, [0.5, 0.48, 0.3, 0.1], changed, gains, strict=True)
    trials = [dict(zip(columns, row, strict=True), study=study, start_accuracy=start) for row in rows]
    table = choose(trials, ["learning_rate"]).query("chosen")
    assert (table.index.tolist(), table["moved"].item(), table["at_end_of_range"].item()) == (
        [chosen],
        moved,
        not chosen,
    )


def picks(path, right, changed=0):
    write_lines(
        path, ({"id": f"q{at}", "page": f"p{at}", "top1": at < right, "pick": int(at < changed)} for at in range(100))
    )
    return path


def test_the_chosen_values_are_a_trials_own_bytes_and_reach_the_tables(tmp_path, capsys):
    files = {name: [tmp_path / f"{name}{at}.jsonl" for at in range(4)] for name in ("values", "verdicts", "doses")}
    for at, (right, changed) in enumerate([(52, 2), (51, 10), (60, 30), (70, 40)]):
        set_trial.run(trial=files["values"][at], own={"learning_rate": RATES[at]})
        picks(files["verdicts"][at], right, changed)
        write_json(files["doses"][at], {"updates": [{}] * 7, "objective_gain": 1, "final_kl": 2, "chosen_gain": 3})
    start, trials, chosen = picks(tmp_path / "start.jsonl", 50), tmp_path / "trials.csv", tmp_path / "values.json"
    names = {"study": "ranking", "model": "m", "method": "rloo", "setting": "hard", "start": "sft"}
    choose_trial.run(
        **files,
        outputs=files["verdicts"],
        start=start,
        compared=start,
        chosen=chosen,
        table=trials,
        names=names,
        rate=1,
    )
    assert chosen.read_bytes() == files["values"][3].read_bytes()
    assert "at an end of the sweep" in capsys.readouterr().err

    write_table(
        data := tmp_path / "data.csv", [{"dataset": "", "split": "", "questions": 0, "profile": "p", "data": "d"}]
    )
    tabulate_trials.run(trials=[trials], data_table=data, table=tmp_path / "part.csv", dataset="finqa")
    join_sweeps.run(parts=[tmp_path / "part.csv"], table=tmp_path / "sweeps.csv", figure=tmp_path / "sweeps.png")
    table = read_table(tmp_path / "sweeps.csv")
    assert table["learning_rate"].tolist() == RATES
    assert table.iloc[1, :9].tolist() == ["ranking", "m", "rloo", "hard", 1.5e-5, 7, 0.51, 0.1, False]

    results = {"table": tmp_path / "gains.csv", "figure": tmp_path / "gains.png"}
    tabulate_gains.run(before=[start] * 2, after=files["verdicts"][2:], trials=[trials], data_table=data, **results)
    columns = ["start_accuracy", "gain", "seeds", "learning_rate"]
    assert read_table(results["table"]).loc[0, columns].tolist() == [0.5, 0.15, 2, 1.5e-4]


def test_a_variant_takes_the_chosen_rate_and_each_value_reaches_its_settings(tmp_path):
    write_json(tmp_path / "chosen", {"learning_rate": 5e-5, "beta": 0.2})
    set_trial.run(values=tmp_path / "chosen", trial=(trial := tmp_path / "trial"), own={"beta": 0.3, "target": 2})
    assert read_json(trial) == {"learning_rate": 5e-5, "beta": 0.3, "target": 2}
    objective = Objective(name="ipo", beta=0.1, options={"target": 1})
    assert (tuned(objective, trial), tuned(objective, None)) == (
        Objective(name="ipo", beta=0.3, options={"target": 2}),
        objective,
    )
    assert tuned(EpochConfig(epochs=1, batch_size=1, learning_rate=1, final_rate_share=1), trial).learning_rate == 5e-5
