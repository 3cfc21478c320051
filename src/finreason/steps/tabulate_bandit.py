import shutil
from pathlib import Path

import pandas as pd

from finreason.report.figures import draw_bandit
from finreason.report.measures import bandit_measures
from finreason.report.tables import write_table


def run(
    *,
    runs: Path,
    curve: Path,
    table: Path,
    per_seed: Path,
    figure: Path,
    episodes: int,
    window: int,
    profile: str,
    data: str,
) -> None:
    shutil.copy(runs, per_seed)
    arms = bandit_measures(pd.read_csv(runs)).assign(episodes=episodes, profile=profile, data=data)
    write_table(table, arms)
    draw_bandit(pd.read_csv(curve), arms, window).savefig(figure)
