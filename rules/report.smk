# Each part of a study writes its rows and per-item files to a folder, and the tables are joined from those.

from finreason.report.quoted import PAPER_FIGURES

PUBLISHED = f"results/published/{PARAMS.profile}"
SOURCE = {"profile": PARAMS.profile, "data": PARAMS.data_source}
TABLE_PARTS = {
    "table1": ["prompts", "ranking/strong", "ranking/baselines"],
    "table2": ["dialogue", "ranking/weak", "ranking/baselines"],
    "table3": ["hybrid"],
    "generative": ["generative"],
}
HAS_FINQA = "finqa" in DATASETS
GENERATING_PARTS = ["dialogue", "prompts", "hybrid", *(["generative"] if HAS_FINQA and PROFILE.generative else [])]
RESULTS = [
    *(f"results/{name}" for name in ("table1.csv", "table2.csv", "table3.csv", "errors.csv")),
    *(f"results/{name}" for name in ("bandit.csv", "figure2.png") if HAS_FINQA),
    *(["results/generative.csv"] if "generative" in GENERATING_PARTS else []),
]


def repliers(methods, histories=("own",)):
    """A hosted model has only the zero-shot rows, on its own history."""
    return [
        {
            "model": name,
            "method": method.partition("-")[0],
            "prompt": method.partition("-")[2] or "calculation_only",
            "setting": history,
            "stands_in_for": model.stands_in_for,
            "folder": f"{DIALOGUE}/{name}/{method}/dev-{history}",
        }
        for name, model in (STUDY.models | STUDY.hosted).items()
        for history in histories
        for method in methods
        if name in STUDY.models or (method.startswith("zero_shot") and history == "own")
    ]


REPLIERS = {
    "dialogue": repliers(METHODS, ["own", "gold"]),
    "prompts": repliers(["zero_shot-final_answer", "zero_shot", "sft-final_answer", "sft"]),
    "hybrid": repliers(["zero_shot-hybrid"]),
    "generative": [
        {
            "model": name,
            "method": stage,
            "prompt": "calculation_only",
            "setting": "own",
            "folder": f"{GENERATIVE}/{name}/{stage}/test",
        }
        for name in (PROFILE.generative.models if PROFILE.generative else [])
        for stage in STAGES
    ],
}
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
    part=one_of(REPLIERS),
    role=one_of(RANKING_SYSTEMS),
    table=one_of(TABLE_PARTS),


def scored(name):
    def files(wildcards):
        if wildcards.part not in GENERATING_PARTS:
            refuse(f"the generative study needs FinQA, and profiles.{PARAMS.profile}.generative in params.yaml")
        return [f"{system['folder']}/{name}" for system in REPLIERS[wildcards.part]]

    return files


def trained(wildcards):
    return [s for s in RANKING_SYSTEMS[wildcards.role] if s["method"] not in ("untrained", *BASELINES)]


def ranked(systems, name):
    return [
        f"{RANKING}/{s['model']}/{s['setting']}/{'-'.join(filter(None, [s['method'], s['run']]))}/{name}"
        for s in systems
    ]


def parts_of(wildcards):
    return [f"results/{part}" for part in TABLE_PARTS[wildcards.table] if HAS_FINQA or not part.startswith("ranking")]


def if_finqa(files):
    """Without this, Snakemake would take an earlier run's result as final."""
    return files if HAS_FINQA else lambda _: refuse(f"data_dir: {PARAMS.data_dir}/finqa is missing")


rule data_table:
    input:
        triples=[path for dataset in DATASETS for path in split_files(dataset, "triples")],
    output:
        table="{folder}/data.csv",
    log:
        LOGS + "/{folder}/data.log",
    localrule: True
    params:
        job=step("tabulate_data", **SOURCE),
    shell:
        RUN_STEP


rule reply_rows:
    input:
        predictions=scored("predictions.json"),
        verdicts=scored("verdicts.jsonl"),
        paper_figures=PAPER_FIGURES,
    output:
        part=directory("{folder}/{part}"),
    log:
        LOGS + "/{folder}/{part}-rows.log",
    localrule: True
    params:
        job=step(
            "tabulate_replies",
            study=lambda wildcards: "generative" if wildcards.part == "generative" else "dialogue",
            systems=lambda wildcards: REPLIERS[wildcards.part],
            **SOURCE,
        ),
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
    localrule: True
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
        table="results/{table}.csv",
        metrics="results/metrics/{table}.json",
    log:
        LOGS + "/results/{table}.log",
    localrule: True
    params:
        job=step("join_table"),
    shell:
        RUN_STEP


rule errors:
    input:
        parts=[f"results/{part}" for part in GENERATING_PARTS],
    output:
        table="results/errors.csv",
        figure="results/errors.png",
    log:
        LOGS + "/results/errors.log",
    localrule: True
    params:
        job=step("join_errors"),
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
    localrule: True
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
    localrule: True
    params:
        job=step("tabulate_bandit", episodes=PARAMS.bandit.episodes, window=PARAMS.bandit.window, **SOURCE),
    shell:
        RUN_STEP
