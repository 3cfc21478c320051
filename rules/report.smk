# The verdict on each of the papers' claims, and the page that shows everything.

ERROR_TABLE = ["errors.csv", "errors.png"] if set(REPLIERS) & set(PRESENT) else []
RESULTS = [f"results/{name}" for name in (*PRESENT, *ERROR_TABLE, *(f"{table}.csv" for table in TABLES))]


def mistakes():
    """The report's examples come from a model that writes programs after SFT, and hold report text."""
    if "dialogue" in PRESENT:
        folder, split = f"{DIALOGUE}/{next(iter(STUDY.models))}/sft/dev-own", "convfinqa/conversations/dev"
    elif "generative" in PRESENT:
        folder, split = f"{GENERATIVE}/{next(iter(WRITERS.models))}/sft/test", "finqa/conversations/test"
    else:
        return {}
    return {"mistakes": [f"{DATA}/{split}.jsonl", f"{folder}/replies.jsonl", f"{folder}/verdicts.jsonl"]}


rule claims:
    input:
        results=[f"results/{name}" for name in PRESENT if not name.startswith(("best", "figure"))],
    output:
        table=report("results/claims.csv", category="Verdicts"),
    log:
        LOGS + "/results/claims.log",
    localrule: True
    params:
        job=step("judge_claims", **SOURCE),
    shell:
        RUN_STEP


rule report:
    input:
        **mistakes(),
        results=[*RESULTS, "results/claims.csv", "results/data.csv"],
        template=PAPER_FIGURES.with_name("page") / "report.html",
    output:
        page=report("results/report.html", category="Verdicts"),
        tables=directory("results/tables"),
    log:
        LOGS + "/results/report.log",
    localrule: True
    params:
        job=step("write_report"),
    shell:
        RUN_STEP
