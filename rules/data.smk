# Raw files, then splits by report page, then the evidence for each turn.

from finreason.data.layout import RAW_SPLITS, REPORTING_SPLIT

DATASETS = list(LOCAL_DATA or RAW_SPLITS)
DATA = f"{ARTIFACTS}/data"


def split_files(dataset, kind):
    return [f"{DATA}/{dataset}/{kind}/{split}.jsonl" for split in ("train", "validation", REPORTING_SPLIT[dataset])]


def raw_files(dataset):
    return LOCAL_DATA.get(dataset) or [f"{ARTIFACTS}/raw/{dataset}/{split}.json" for split in RAW_SPLITS[dataset]]


for dataset in DATASETS:
    if PARAMS.data_source == "sample":

        rule:
            name:
                f"generate_{dataset}"
            output:
                raw=raw_files(dataset),
            log:
                f"{LOGS}/generate_{dataset}.log",
            params:
                job=step("generate_sample", dataset=dataset, settings=PROFILE.sample),
            shell:
                RUN_STEP

    elif PARAMS.data_source == "official":

        rule:
            name:
                f"download_{dataset}"
            output:
                raw=raw_files(dataset),
            log:
                f"{LOGS}/download_{dataset}.log",
            localrule: True
            params:
                job=step("download_dataset", dataset=dataset, host=PARAMS.data.download_host),
            shell:
                RUN_STEP

    rule:
        name:
            f"prepare_{dataset}"
        input:
            raw=raw_files(dataset),
        output:
            conversations=split_files(dataset, "conversations"),
            triples=split_files(dataset, "triples"),
        log:
            f"{LOGS}/prepare_{dataset}.log",
        params:
            job=step(
                "prepare_dataset",
                dataset=dataset,
                validation_share=PARAMS.data.validation_share,
                skip_records=PARAMS.data.skip_records,
            ),
        shell:
            RUN_STEP


rule evidence:
    input:
        train=split_files("convfinqa", "conversations")[0],
        held_out=split_files("convfinqa", "conversations")[1:],
    output:
        evidenced=split_files("convfinqa", "evidence"),
    log:
        f"{LOGS}/evidence.log",
    threads: threads_for(HARDWARE.evidence)
    resources:
        **resources_for(HARDWARE.evidence),
    params:
        job=step("select_evidence", settings=PROFILE.evidence),
    shell:
        RUN_STEP
