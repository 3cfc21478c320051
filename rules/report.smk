# Tables for the active profile, and their published copy.

from finreason.report.quoted import PAPER_FIGURES

PUBLISHED = f"results/published/{PARAMS.profile}"
SYSTEMS = [
    {"model": name, "method": method, "setting": history, "stands_in_for": model.stands_in_for}
    for name, model in STUDY.models.items()
    for history in ("own", "gold")
    for method in METHODS
]


def scored(name):
    return [f"{DIALOGUE}/{s['model']}/{s['method']}/dev-{s['setting']}/{name}" for s in SYSTEMS]


def tables_in(folder):
    return {
        "table2": f"{folder}/table2.csv",
        "data_table": f"{folder}/data.csv",
        "metrics": f"{folder}/metrics.json",
        "per_item": directory(f"{folder}/dialogue"),
    }


rule tables:
    input:
        predictions=scored("predictions.json"),
        verdicts=scored("verdicts.jsonl"),
        triples=[path for dataset in DATASETS for path in split_files(dataset, "triples")],
        paper_figures=PAPER_FIGURES,
    output:
        **tables_in("results"),
    log:
        f"{LOGS}/tables.log",
    params:
        job=step("tabulate", systems=SYSTEMS, profile=PARAMS.profile, data=PARAMS.data_source),
    shell:
        RUN_STEP


if PARAMS.data_source != "sample":

    use rule tables as published_tables with:
        output:
            **tables_in(PUBLISHED),
        log:
            f"{LOGS}/published_tables.log",

    rule publish:
        input:
            table=f"{PUBLISHED}/table2.csv",
        output:
            record=f"{PUBLISHED}/dialogue-run.json",
        log:
            f"{LOGS}/publish.log",
        params:
            job=step("record_run", stamps=GRAPH.stamps, parameters=PARAMS.for_the_record(), data=PARAMS.data_source),
        shell:
            RUN_STEP
