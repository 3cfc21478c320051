"""Finds the user's own files before any job starts.

Snakemake takes an existing result as final when an input of its rule is missing, so a wrong path
would otherwise leave an old table standing.
"""

from pathlib import Path

from finreason.data.layout import RAW_SPLITS, REPORTING_SPLIT
from finreason.data.records import Dataset
from finreason.errors import InputError
from finreason.pipeline.params import Params


def checkout_root(workdir: Path) -> Path:
    """The user's checkout, also from the copy inside it that `dvc exp run --temp` or `--queue` makes."""
    copies = (parent for parent in workdir.parents if parent.parts[-3:] == (".dvc", "tmp", "exps"))
    return next((folder.parents[2] for folder in copies), workdir)


def local_datasets(data_dir: str, workdir: Path) -> dict[Dataset, list[Path]]:
    """The raw files of each dataset in the folder."""
    folder = checkout_root(workdir) / Path(data_dir).expanduser()
    if not folder.is_dir():
        raise InputError(f"data_dir: {folder} is not a folder")
    found = {}
    for dataset, splits in RAW_SPLITS.items():
        if (folder / dataset).exists():
            paths = [folder / dataset / f"{split}.json" for split in splits]
            for path in paths:
                if path.stem in ("train", REPORTING_SPLIT[dataset]) and not path.is_file():
                    raise InputError(f"data_dir: {path} is missing")
            found[dataset] = [path for path in paths if path.is_file()]
    if not found:
        raise InputError(f"data_dir: {folder} holds neither convfinqa/train.json nor finqa/train.json")
    return found


def check_model_folders(params: Params) -> None:
    studies = filter(None, [params.active.dialogue, params.active.ranking, params.active.generative])
    encoders = [(best.name, best.encoder)] if (best := params.active.best) else []
    for name, model in (*(entry for study in studies for entry in study.models.items()), *encoders):
        if model.folder and not (model.folder.is_absolute() and model.folder.is_dir()):
            raise InputError(
                f"model {name}: {model.id} is not the absolute path of a folder; a Hub model needs a revision"
            )
