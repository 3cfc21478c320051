# Each part of a study writes its rows and per-item files to a folder, and the tables are joined from those.

from finreason.report.quoted import PAPER_FIGURES


wildcard_constraints:
    part=one_of(REPLIERS),
    role=one_of(RANKING_SYSTEMS),
    table=one_of(TABLE_PARTS),


def of_repliers(name):
    return lambda wildcards: if_present(wildcards.part, scored(REPLIERS[wildcards.part], name))


def present(parts):
    """Where none is, the first says why."""
    return [f"results/{part}" for part in parts if part in PRESENT] or if_present(parts[0], [])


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
        predictions=of_repliers("predictions.json"),
        verdicts=of_repliers("verdicts.jsonl"),
        curves=lambda wildcards: left_by_training(REPLIERS[wildcards.part], "curve.jsonl"),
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
            trained=lambda wildcards: trained(REPLIERS[wildcards.part]),
            **SOURCE,
        ),
    shell:
        RUN_STEP


rule ranking_rows:
    input:
        picks=lambda wildcards: if_present("ranking/weak", scored(RANKING_SYSTEMS[wildcards.role], "picks.jsonl")),
        trainings=lambda wildcards: left_by_training(RANKING_SYSTEMS[wildcards.role], "training.json"),
        paper_figures=PAPER_FIGURES,
    output:
        part=directory("{folder}/ranking/{role}"),
    log:
        LOGS + "/{folder}/ranking-{role}.log",
    localrule: True
    params:
        job=step(
            "tabulate_ranking",
            systems=lambda wildcards: RANKING_SYSTEMS[wildcards.role],
            trained=lambda wildcards: trained(RANKING_SYSTEMS[wildcards.role]),
            **SOURCE,
        ),
    shell:
        RUN_STEP


rule table:
    input:
        parts=lambda wildcards: present(TABLE_PARTS[wildcards.table]),
        data_table="results/data.csv",
    output:
        table=report("results/{table}.csv", category="Tables"),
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
        parts=lambda _: present(list(REPLIERS)),
    output:
        table="results/errors.csv",
        figure=report("results/errors.png", category="Figures"),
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
        figure=report("{folder}/figure2.png", category="Figures"),
    log:
        LOGS + "/{folder}/figure2.log",
    localrule: True
    params:
        job=step("draw_ranking"),
    shell:
        RUN_STEP


rule bandit_table:
    input:
        runs=lambda _: if_present("bandit.csv", rules.bandit.output.runs),
        curve=rules.bandit.output.curve,
    output:
        table="{folder}/bandit.csv",
        per_seed="{folder}/bandit-seeds.csv",
        figure=report("{folder}/figure3.png", category="Figures"),
    log:
        LOGS + "/{folder}/bandit.log",
    localrule: True
    params:
        job=step("tabulate_bandit", episodes=PARAMS.bandit.episodes, window=PARAMS.bandit.window, **SOURCE),
    shell:
        RUN_STEP
