# Keeps a run on real data in git. A study can be published alone, which leaves the others' rows as they are.

STUDY_RESULTS = {
    "dialogue": ["dialogue"],
    "prompts": ["prompts", "hybrid"],
    "generative": ["generative"],
    "ranking": [*(f"ranking/{role}" for role in RANKING_SYSTEMS), "figure2.png"],
    "bandit": ["bandit.csv"],
}


def published(studies):
    if PARAMS.data_source == "sample":
        return lambda _: refuse("generated data cannot be published; use a profile with real data, or data_dir")
    return [f"{PUBLISHED}/data.csv", *(f"{PUBLISHED}/{study}-run.json" for study in studies)]


def join_published_tables():
    from finreason.report.tables import join_rows, write_table
    from finreason.steps import join_errors

    def present(parts):
        return [Path(PUBLISHED, part) for part in parts if Path(PUBLISHED, part).is_dir()]

    for table, parts in TABLE_PARTS.items():
        if present(parts):
            write_table(Path(PUBLISHED, f"{table}.csv"), join_rows(present(parts)))
    if parts := present(REPLIERS):
        join_errors.run(parts=parts, table=Path(PUBLISHED, "errors.csv"), figure=Path(PUBLISHED, "errors.png"))


rule record_run:
    input:
        results=lambda wildcards: [f"{PUBLISHED}/{name}" for name in STUDY_RESULTS[wildcards.study]],
    output:
        record=PUBLISHED + "/{study}-run.json",
    log:
        LOGS + "/record-{study}.log",
    localrule: True
    params:
        job=step("record_run", stamps=GRAPH.stamps, parameters=PARAMS.for_the_record(), data=PARAMS.data_source),
    shell:
        RUN_STEP


rule publish:
    input:
        published(
            [study for study in STUDY_RESULTS if study in GENERATING_PARTS or (HAS_FINQA and study != "generative")]
        ),
    localrule: True
    run:
        join_published_tables()


for study in STUDY_RESULTS:

    rule:
        name:
            f"publish_{study}"
        input:
            published([study]),
        localrule: True
        run:
            join_published_tables()
