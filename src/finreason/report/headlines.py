"""The README's headline figures, as the published tables give them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from finreason.files import read_text
from finreason.report.tables import read_table, system_name


def headlines(folder: Path) -> Iterator[str]:
    """The README must hold each of these, word for word."""
    rows = pd.concat(read_table(folder / f"{name}.csv") for name in ("table1", "table2", "best")).to_dict("records")

    def accuracy(system: str, **names: str) -> str:
        wanted = (row for row in rows if system_name(row) == system and names.items() <= row.items())
        return f"{next(wanted)['accuracy']:.1%}"

    dialogue = (accuracy(system, study="dialogue", setting="own") for system in ("sft", "dpo", "idpo", "ldpo"))
    yield "| {} | DPO {}; iterative {}; length-regularised {} |".format(*dialogue)
    for role, methods in (("strong", ("ppo", "grpo")), ("weak", ("rloo", "dpo"))):
        ranker = {"model": read_table(folder / f"ranking/{role}/rows.csv")["model"][0], "setting": "hard"}
        later = "; ".join(f"{method.upper()} {accuracy(f'{method}-001', **ranker)}" for method in methods)
        yield f"| {accuracy('sft', **ranker)} | {later} |"
    yield f"sees no question scores {accuracy('learned_blind', setting='hard')}"
    yield f"one scores {accuracy('calculator', setting='paper')}"
    yield f"{accuracy('best', dataset='convfinqa')} on ConvFinQA dev"
    yield f"{accuracy('best', dataset='finqa')} on FinQA test"
    verdicts = read_table(folder / "claims.csv")["verdict"].tolist()
    counts = map(verdicts.count, ("supported", "contradicted", "inconclusive"))
    yield "{} are supported, {} contradicted and {} inconclusive".format(*counts)


def stale_headlines(readme: Path, folder: Path) -> list[str]:
    text = " ".join(read_text(readme).split())
    return [f"{readme}: should say {line!r}" for line in headlines(folder) if line not in text]
