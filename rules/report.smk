# Tables from the studies' parts, the verdict on each claim, the page, the targets of DVC's stages, and publishing.

from finreason.papers import FORMATTED, PAPER_FIGURES, PUBLICATIONS, REPLYING_PARTS, TABLE_PARTS, study_of
from finreason.pipeline.job import clean_cache
from finreason.pipeline.params import for_the_record
from finreason.report.terminal import show_table

OF_STUDIES = {f"results/{name}": study_of(name) for names in PUBLICATIONS.values() for name in names}
# A joined file stands as long as one of its parts does.
JOINED = {f"results/{table}.csv": parts for table, parts in TABLE_PARTS.items()}
JOINED |= {f"results/metrics/{table}.json": parts for table, parts in (TABLE_PARTS | {"best": ["best"]}).items()}
JOINED |= {"results/errors.csv": REPLYING_PARTS, "results/errors.png": REPLYING_PARTS}
JOINED |= {f"results/tables/{name}.{kind}": [part] for name, (_, part) in FORMATTED.items() for kind in ("md", "tex")}
SWEEP_PARTS = [f"sweeps/{name}.csv" for name in SWEPT]
JOINED |= {"results/sweeps.csv": SWEEP_PARTS, "results/sweeps.png": SWEEP_PARTS}
PRESENT = [path for path, study in OF_STUDIES.items() if study in STUDIES and (FROM_SIZES or "gains" not in path)]
PRESENT += [path for path, parts in JOINED.items() if any(study_of(part) in STUDIES for part in parts)]
PLANNER.obsolete = [path for path in OF_STUDIES | JOINED if path not in PRESENT]
PLANNER.when_done["results/table2.csv"] = lambda: show_table(Path("results/table2.csv"))

RESULTS = [path for path in PRESENT if "ablation" not in path and not path.endswith((".json", ".md", ".tex"))]
FORMATTED_TABLES = [path for path in PRESENT if path.endswith((".md", ".tex")) and "ablation" not in path]
FORMATTED_TABLES += ["results/tables/claims.md", "results/tables/claims.tex"]


def present(parts):
    """Where none is, the first says why."""
    return [f"results/{part}" for part in parts if study_of(part) in STUDIES] or needs(study_of(parts[0]), [])


def files_of(systems):
    """Each system's per-item files, and the log of each that was trained."""
    folders, is_ranking = [Path(row["folder"]) for row in systems], any(row["study"] == "ranking" for row in systems)
    trained = [folder.parent for folder, row in zip(folders, systems) if row.get("trained")]
    return {
        "verdicts": [folder / ("picks.jsonl" if is_ranking else "verdicts.jsonl") for folder in folders],
        "predictions": [] if is_ranking else [folder / "predictions.json" for folder in folders],
        "logs": [folder / ("training.json" if is_ranking else "curve.jsonl") for folder in trained],
    }


def mistakes():
    """The page's examples come from a model that writes programs after SFT, and hold report text."""
    for study in ("dialogue", "generative"):
        for row in (row for row in SYSTEMS[study] if row["method"] == "sft"):
            split = split_files(DATASET_OF[study])[-1]
            return {"mistakes": [split, f"{row['folder']}/replies.jsonl", f"{row['folder']}/verdicts.jsonl"]}
    return {}


rule tabulate_data:
    input:
        triples=[path for dataset in DATASETS for path in split_files(dataset, "triples")],
    output:
        table=DATA_TABLE,
        metrics="results/metrics/source.json",
    log:
        f"{LOGS}/results/data.log",
    localrule: True
    params:
        job=step("tabulate_data", datasets=DATASETS, **SOURCE),
    shell:
        RUN_STEP


rule tabulate:
    input:
        unpack(lambda w: needs(study_of(w.part), files_of(SYSTEMS[w.part]))),
        paper_figures=PAPER_FIGURES,
        data_table=DATA_TABLE,
    output:
        part=directory("results/{part}"),
    log:
        LOGS + "/results/{part}-rows.log",
    wildcard_constraints:
        part=one_of(SYSTEMS),
    localrule: True
    params:
        job=step("tabulate", location=lambda w: f"results/{w.part}", systems=lambda w: SYSTEMS[w.part]),
    shell:
        RUN_STEP


rule tabulate_validation:
    input:
        verdicts=lambda w: files_of(VALIDATED[w.validated])["verdicts"],
    output:
        metrics="results/metrics/validation/{validated}.json",
    log:
        LOGS + "/results/validation-{validated}.log",
    wildcard_constraints:
        validated=one_of(VALIDATED),
    localrule: True
    params:
        job=step("tabulate_validation", systems=lambda w: VALIDATED[w.validated]),
    shell:
        RUN_STEP


rule join_table:
    input:
        parts=lambda w: present(TABLE_PARTS[w.table]),
        data_table=DATA_TABLE,
    output:
        table=report("results/{table}.csv", category="Tables"),
        metrics="results/metrics/{table}.json",
    log:
        LOGS + "/results/{table}.log",
    wildcard_constraints:
        table=one_of(TABLE_PARTS),
    localrule: True
    params:
        job=step("join_table"),
    shell:
        RUN_STEP


rule join_errors:
    input:
        parts=lambda _: present(REPLYING_PARTS),
    output:
        table="results/errors.csv",
        figure=report("results/errors.png", category="Figures"),
    log:
        f"{LOGS}/results/errors.log",
    localrule: True
    params:
        job=step("join_errors"),
    shell:
        RUN_STEP


rule join_sweeps:
    input:
        parts=lambda _: present(SWEEP_PARTS),
    output:
        table=report("results/sweeps.csv", category="Tables"),
        figure=report("results/sweeps.png", category="Figures"),
    log:
        f"{LOGS}/results/sweeps.log",
    localrule: True
    params:
        job=step("join_sweeps"),
    shell:
        RUN_STEP


rule join_training:
    input:
        parts=[f"results/{part}" for part in SYSTEMS if SYSTEMS[part]],
    output:
        table="results/training.csv",
    log:
        f"{LOGS}/results/training.log",
    localrule: True
    params:
        job=step("join_training"),
    shell:
        RUN_STEP


rule draw_ranking:
    input:
        strong="results/ranking/strong",
        baselines="results/ranking/baselines",
    output:
        figure=report("results/figure2.png", category="Figures"),
    log:
        f"{LOGS}/results/figure2.log",
    localrule: True
    params:
        job=step("draw_ranking"),
    shell:
        RUN_STEP


rule judge_claims:
    input:
        results=[path for path in RESULTS if path in OF_STUDIES and not re.search("best|figure|gains", path)],
        data_table=DATA_TABLE,
    output:
        table=report("results/claims.csv", category="Verdicts"),
        figure=report("results/effects.png", category="Verdicts"),
    log:
        f"{LOGS}/results/claims.log",
    localrule: True
    params:
        job=step("judge_claims"),
    shell:
        RUN_STEP


def table_to_format(w):
    table, part = FORMATTED.get(w.formatted, ("claims", None))
    return needs(study_of(part), f"results/{table}.csv") if part else f"results/{table}.csv"


rule format_table:
    input:
        table=table_to_format,
    output:
        markdown="results/tables/{formatted}.md",
        latex="results/tables/{formatted}.tex",
    log:
        LOGS + "/results/tables/{formatted}.log",
    wildcard_constraints:
        formatted=one_of([*FORMATTED, "claims"]),
    localrule: True
    params:
        job=step("format_table"),
    shell:
        RUN_STEP


rule write_report:
    input:
        **mistakes(),
        results=[*RESULTS, "results/claims.csv", "results/effects.png", DATA_TABLE],
        template=PAPER_FIGURES.with_name("report.html"),
    output:
        page=report("results/report.html", category="Verdicts"),
    log:
        f"{LOGS}/results/report.log",
    localrule: True
    params:
        job=step("write_report"),
    shell:
        RUN_STEP


# What each of DVC's stages builds. A study that this run lacks has only an empty file of metrics.
STAGES = {"data": [DATA_TABLE]}
for study in [*VALIDATED, "bandit"]:
    STAGES[study] = [path for path in RESULTS if OF_STUDIES.get(path) == study]
    STAGES[study] += [f"results/metrics/validation/{study}.json"] if study in VALIDATED else []
    if (
        study == "ranking"
        and RANKERS
        or study in ("dialogue", "generative")
        and study in STUDIES
        and evidence_of(study).kind == "selected"
    ):
        STAGES["data"].append(RETRIEVER.format(dataset=DATASET_OF[study]))
if "DVC_STAGE" in os.environ:
    for folder in (*STAGES, "pools", "report"):
        Path(ARTIFACTS, folder).mkdir(parents=True, exist_ok=True)

for target_name, files in (STAGES | {"results/tables": FORMATTED_TABLES, "results/tables/": FORMATTED_TABLES}).items():

    rule:
        name:
            target_name
        input:
            files,
        localrule: True


def to_publish(names):
    if GENERATED_DATA:
        refuse("generated data cannot be published; use a profile with real data, or data_dir")
    files = [f"results/{file}" for name in names for file in needs(study_of(name), PUBLICATIONS[name])]
    return [DATA_TABLE, *(file for file in files if file in PRESENT)]


def publish(names):
    from finreason.report.publish import publish

    jobs = {name: PLANNER.lineage(to_publish([name])[1:]) for name in names}
    jobs = {name: {output: stamp.model_dump() for output, stamp in own.items()} for name, own in jobs.items()}
    publish(Path("results"), folder := Path("results/published", PARAMS.profile), jobs, for_the_record(PARAMS))
    print(f"Published {', '.join(names)} in {folder}")


EVERY_STUDY = [name for name in PUBLICATIONS if name != "ablation" and study_of(name) in STUDIES]
PUBLISHING = {f"publish_{name}": [name] for name in PUBLICATIONS}
for target_name, names in (PUBLISHING | {"publish_ranking": RANKER_PUBLICATIONS, "publish": EVERY_STUDY}).items():

    rule:
        name:
            target_name
        input:
            lambda _, names=names: to_publish(names),
        localrule: True

    PLANNER.when_done[target_name] = lambda names=names: publish(names)


rule clean_job_cache:
    localrule: True
    run:
        print(f"Dropped {clean_cache(checkout_root(Path.cwd()))} jobs from the cache")
