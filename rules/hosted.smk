# Yadav et al.'s GPT rows: zero-shot, through any endpoint that speaks OpenAI's chat API.

from finreason.data.settings import FullReport
from finreason.pipeline.local_files import checkout_root

# Outside all that DVC or a finished run clears, so that no reply is paid for twice.
SAVED_REPLIES = checkout_root(Path.cwd()) / "hosted-replies"


rule whole_reports:
    input:
        train=split_files("convfinqa", "conversations")[0],
        held_out=split_files("convfinqa", "conversations")[1:],
    output:
        evidenced=split_files("convfinqa", "reports"),
    log:
        f"{LOGS}/whole_reports.log",
    params:
        job=step("select_evidence", settings=FullReport(kind="full_report")),
    shell:
        RUN_STEP


if STUDY.hosted:

    rule ask_hosted:
        input:
            split=shown_to_model,
            instructions=instructions,
        output:
            replies=DIALOGUE + "/{model}/{method}/{split}-own/replies.jsonl",
        log:
            LOGS + "/{model}/{method}/answer-{split}-own.log",
        wildcard_constraints:
            model=one_of(STUDY.hosted),
            method="zero_shot[^/]*",
        localrule: True
        resources:
            hosted_jobs=1,
        params:
            job=step(
                "ask_hosted",
                endpoint=lambda wildcards: STUDY.hosted[wildcards.model].endpoint,
                turns=turns,
                unstamped=lambda wildcards: {
                    "calls": STUDY.hosted[wildcards.model].calls,
                    "saved": SAVED_REPLIES / wildcards.model,
                },
            ),
        shell:
            RUN_STEP
