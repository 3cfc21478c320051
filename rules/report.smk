# Each part of a study writes its rows and per-item files to a folder, and the tables are joined from those.

from finreason.report.quoted import PAPER_FIGURES

PUBLISHED = f"results/published/{PARAMS.profile}"
SOURCE = {"profile": PARAMS.profile, "data": PARAMS.data_source}
TABLE_PARTS = {
    "1": ["ranking/strong", "ranking/baselines"],
    "2": ["dialogue", "ranking/weak", "ranking/baselines"],
}
FINQA_RESULTS = ["results/table1.csv", "results/bandit.csv", "results/figure2.png", "results/figure3.png"]
RESULTS = ["results/table2.csv", *(FINQA_RESULTS if "finqa" in DATASETS else [])]

DIALOGUE_SYSTEMS = [
    {"model": name, "method": method, "setting": history, "stands_in_for": model.stands_in_for}
    for name, model in STUDY.models.items()
    for history in ("own", "gold")
    for method in METHODS
]
RANKING_SYSTEMS = {
    role: [
        {"model": name, "method": method, "run": run, "setting": kind, "stands_in_for": model.stands_in_for}
        for name, model in RANKERS.models.items()
        for kind in POOL_KINDS
        for method, run in [("untrained", None), ("sft", None), *runs]
        if model.role == role
    ]
    for role, runs in RUNS.items()
} | {"baselines": [{"model": "none", "method": m, "run": None, "setting": k} for k in POOL_KINDS for m in BASELINES]}


wildcard_constraints:
    folder="results" if PARAMS.data_source == "sample" else f"results|{re.escape(PUBLISHED)}",
    role="|".join(RANKING_SYSTEMS),
    number="|".join(TABLE_PARTS),


def scored(name):
    return [f"{DIALOGUE}/{s['model']}/{s['method']}/dev-{s['setting']}/{name}" for s in DIALOGUE_SYSTEMS]


def trained(wildcards):
    return [s for s in RANKING_SYSTEMS[wildcards.role] if s["method"] not in ("untrained", *BASELINES)]


def ranked(systems, name):
    return [
        f"{RANKING}/{s['model']}/{s['setting']}/{'-'.join(filter(None, [s['method'], s['run']]))}/{name}"
        for s in systems
    ]


def parts_of(wildcards):
    parts = TABLE_PARTS[wildcards.number]
    return [f"results/{part}" for part in (["dialogue"] if "dialogue" in parts and "finqa" not in DATASETS else parts)]


def if_finqa(files):
    """Without this, Snakemake would take an earlier run's result as final."""
    return files if "finqa" in DATASETS else lambda _: refuse(f"data_dir: {PARAMS.data_dir}/finqa is missing")


rule data_table:
    input:
        triples=[path for dataset in DATASETS for path in split_files(dataset, "triples")],
    output:
        table="{folder}/data.csv",
    log:
        LOGS + "/{folder}/data.log",
    params:
        job=step("tabulate_data", **SOURCE),
    shell:
        RUN_STEP


rule dialogue_rows:
    input:
        predictions=scored("predictions.json"),
        verdicts=scored("verdicts.jsonl"),
        paper_figures=PAPER_FIGURES,
    output:
        part=directory("{folder}/dialogue"),
    log:
        LOGS + "/{folder}/dialogue.log",
    params:
        job=step("tabulate_dialogue", systems=DIALOGUE_SYSTEMS, **SOURCE),
    shell:
        RUN_STEP


rule ranking_rows:
    input:
        picks=if_finqa(lambda wildcards: ranked(RANKING_SYSTEMS[wildcards.role], "test/picks.jsonl")),
        trainings=lambda wildcards: ranked(trained(wildcards), "training.json"),
        paper_figures=PAPER_FIGURES,
    output:
        part=directory("{folder}/ranking/{role}"),
    log:
        LOGS + "/{folder}/ranking-{role}.log",
    params:
        job=step(
            "tabulate_ranking", systems=lambda wildcards: RANKING_SYSTEMS[wildcards.role], trained=trained, **SOURCE
        ),
    shell:
        RUN_STEP


rule table:
    input:
        parts=parts_of,
        data_table="results/data.csv",
    output:
        table="results/table{number}.csv",
        metrics="results/metrics/table{number}.json",
    log:
        LOGS + "/results/table{number}.log",
    params:
        job=step("join_table"),
    shell:
        RUN_STEP


rule ranking_figure:
    input:
        strong="{folder}/ranking/strong",
        baselines="{folder}/ranking/baselines",
    output:
        figure="{folder}/figure2.png",
    log:
        LOGS + "/{folder}/figure2.log",
    params:
        job=step("draw_ranking"),
    shell:
        RUN_STEP


rule bandit_table:
    input:
        runs=if_finqa(rules.bandit.output.runs),
        curve=rules.bandit.output.curve,
    output:
        table="{folder}/bandit.csv",
        per_seed="{folder}/bandit-seeds.csv",
        figure="{folder}/figure3.png",
    log:
        LOGS + "/{folder}/bandit.log",
    params:
        job=step("tabulate_bandit", episodes=PARAMS.bandit.episodes, window=PARAMS.bandit.window, **SOURCE),
    shell:
        RUN_STEP
