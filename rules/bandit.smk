# Kim et al., track 2: three cell heuristics under epsilon-greedy.


rule bandit:
    input:
        train=split_files("finqa", "conversations")[0],
    output:
        runs=f"{ARTIFACTS}/bandit/runs.csv",
        curve=f"{ARTIFACTS}/bandit/curve.csv",
    log:
        f"{LOGS}/bandit.log",
    params:
        job=step("play_bandit", settings=PARAMS.bandit, seed=PARAMS.seed),
    shell:
        RUN_STEP
