# Kim et al., track 2: three cell heuristics under epsilon-greedy.


rule play_bandit:
    input:
        train=split_file("finqa", "train"),
    output:
        runs=f"{ARTIFACTS}/bandit/runs.csv",
        curve=f"{ARTIFACTS}/bandit/curve.csv",
    log:
        f"{LOGS}/bandit.log",
    params:
        job=step("play_bandit", settings=PARAMS.bandit, seed=PARAMS.seed),
    shell:
        RUN_STEP


rule tabulate_bandit:
    input:
        runs=lambda _: needs("bandit", rules.play_bandit.output.runs),
        curve=rules.play_bandit.output.curve,
        data_table=DATA_TABLE,
    output:
        table="results/bandit.csv",
        per_seed="results/bandit-seeds.csv",
        figure=report("results/figure3.png", category="Figures"),
    log:
        f"{LOGS}/results/bandit.log",
    localrule: True
    params:
        job=step("tabulate_bandit", episodes=PARAMS.bandit.episodes, window=PARAMS.bandit.window),
    shell:
        RUN_STEP
