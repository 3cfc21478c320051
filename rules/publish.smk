# Keeps a run on real data in git. A study can be published alone, which leaves the others' rows as they are.

TO_PUBLISH = {study: names for study, (_, names) in STUDIES.items()} | {"ablation": ["ablation", "ablation.csv"]}


def published(studies):
    if PARAMS.data_source == "sample":
        return lambda _: refuse("generated data cannot be published; use a profile with real data, or data_dir")
    return [f"{PUBLISHED}/data.csv", *(f"{PUBLISHED}/{study}-run.json" for study in studies)]


def join_published():
    """Always, as the parts that it joins may come from git and have no stamp."""
    from finreason.report.joining import join_published

    join_published(Path(PUBLISHED))


rule record_run:
    input:
        results=lambda wildcards: [f"{PUBLISHED}/{name}" for name in TO_PUBLISH[wildcards.study]],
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
        published([study for study, (can_run, _) in STUDIES.items() if can_run]),
    localrule: True
    run:
        join_published()


for study in TO_PUBLISH:

    rule:
        name:
            f"publish_{study}"
        input:
            published([study]),
        localrule: True
        run:
            join_published()
