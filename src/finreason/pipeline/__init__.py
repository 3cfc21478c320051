"""What joins the steps to Snakemake and DVC."""
