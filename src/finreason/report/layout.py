"""Which parts each table is joined from. The rules import this, so it loads no library."""

TABLE_PARTS = {
    "table1": ["prompts", "ranking/strong", "ranking/baselines"],
    "table2": ["dialogue", "ranking/weak", "ranking/baselines"],
    "table3": ["hybrid"],
    "generative": ["generative"],
}
REPLYING_PARTS = ["dialogue", "prompts", "hybrid", "generative"]
