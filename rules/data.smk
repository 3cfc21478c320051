# Raw files, then splits by report page, then one retriever a dataset.

DATA = f"{ARTIFACTS}/data"
RETRIEVER = DATA + "/{dataset}/retriever.safetensors"


def split_file(dataset, split, kind="conversations"):
    return f"{DATA}/{dataset}/{kind}/{split}.jsonl"


def split_files(dataset, kind="conversations"):
    return [split_file(dataset, split, kind) for split in ("train", "validation", REPORTING_SPLIT[dataset])]


def raw_files(dataset):
    return LOCAL_DATA.get(dataset) or [f"{DATA}/{dataset}/raw/{split}.json" for split in RAW_SPLITS[dataset]]


def fact_scores(dataset, split):
    """Train pages are scored out of fold, or training would see cleaner evidence than testing does."""
    if split == "train":
        return {"out_of_fold": f"{DATA}/{dataset}/out_of_fold.safetensors"}
    return {"retriever": RETRIEVER.format(dataset=dataset)}


for dataset in DATASETS:
    if not LOCAL_DATA:
        maker = "generate_sample" if GENERATED_DATA else "download_dataset"
        source = {"settings": PROFILE.sample} if GENERATED_DATA else {"host": PARAMS.data.download_host}

        rule:
            name:
                f"{maker}_{dataset}"
            output:
                raw=raw_files(dataset),
            log:
                f"{LOGS}/{maker}_{dataset}.log",
            localrule: True
            params:
                job=step(maker, dataset=dataset, **source),
            shell:
                RUN_STEP

    rule:
        name:
            f"prepare_dataset_{dataset}"
        input:
            raw=raw_files(dataset),
        output:
            conversations=split_files(dataset),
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


rule fit_retriever:
    input:
        train=split_file("{dataset}", "train"),
    output:
        retriever=RETRIEVER,
        out_of_fold=DATA + "/{dataset}/out_of_fold.safetensors",
    log:
        LOGS + "/retriever_{dataset}.log",
    priority: LONGEST_CHAIN
    threads: threads_for(HARDWARE.evidence)
    resources:
        **resources_for(HARDWARE.evidence),
    params:
        job=step("fit_retriever"),
    shell:
        RUN_STEP
