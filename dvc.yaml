# The Snakemake rules are the only graph. Their stamps decide what reruns, so DVC always calls them
# and deletes nothing first.
stages:
  pipeline:
    cmd: PATH="$PATH:.venv/bin" snakemake
    always_changed: true
    outs:
      - artifacts:
          persist: true
      - results/table2.csv:
          cache: false
          persist: true
      - results/data.csv:
          cache: false
          persist: true
      - results/dialogue:
          cache: false
          persist: true
    metrics:
      - results/metrics.json:
          cache: false
          persist: true
params:
  - params.yaml
