"""Tells DVC of outputs that were made outside it, which `dvc exp run` would otherwise discard."""

import os
from pathlib import Path

from snakemake.logging import logger


def record_in_dvc(overridden: bool) -> None:
    if "DVC_STAGE" in os.environ or not Path(".dvc").is_dir():
        return
    if overridden:
        logger.warning(
            "Not recorded in dvc.lock, as --config differs from params.yaml. Edit that file to version a run."
        )
        return
    # Slow to import, and most calls of the workflow do not get this far.
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            repo.commit(force=True, allow_missing=True)
    except DvcException as error:
        logger.warning(f"The outputs are intact, but DVC could not record them: {error}")
