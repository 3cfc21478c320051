# The Snakemake rules are the only graph. Their stamps decide what reruns, so DVC always calls them
# and deletes nothing first.
stages:
  pipeline:
    cmd: PATH="$PATH:.venv/bin" snakemake
    always_changed: true
    outs:
      - artifacts: {persist: true}
      - results: {cache: false, persist: true}
params:
  - params.yaml
metrics:
  - results/metrics/table2.json
  - results/metrics/table1.json
  - results/metrics/best.json
plots:
  - results/dialogue/curves: {x: step, y: loss}
  - results/generative/curves: {x: step, y: loss}
  - results/ranking/strong/curves: {x: step, y: reward}
  - results/ranking/weak/curves: {x: step, y: reward}
  - results/best/curves: {x: step, y: loss}
