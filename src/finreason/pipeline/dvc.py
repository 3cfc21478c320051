"""What the workflow does for DVC, whose stages call it and whose commands reset `artifacts/`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML
lazy from dvc.lock import LockError, make_lock
lazy from dvc.repo import Repo

from finreason.errors import InputError
from finreason.pipeline.params import STUDIES

STAGE = "DVC_STAGE"
LAST_STAGE = "report"


@contextmanager
def hold_artifacts() -> Iterator[None]:
    """With DVC's own lock, so that `dvc checkout` and `dvc exp run` are refused before they reset anything."""
    if not Path(".dvc").is_dir():
        yield
        return
    Path(".dvc/tmp").mkdir(exist_ok=True)
    try:
        # DVC lets go of it while a stage's command runs.
        with make_lock(".dvc/tmp/lock"):
            yield
    except LockError as error:
        raise InputError("DVC is using this folder; wait for it, or use a second checkout") from error


def write_tracked_keys(path: Path = Path("params.yaml")) -> None:
    """A stage fails if a key that it tracks is absent, so those are written out with the meaning that they had."""
    if STAGE not in os.environ:
        return
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1 << 16, True
    yaml.representer.add_representer(type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null"))
    params = yaml.load(path)
    profile = params["profiles"][params["profile"]]
    absent = [(params, "seeds", 1), (params, "protocol", "short"), (params, "models", {}), (params, "defaults", {})]
    absent += [(profile, "sample", params.get("defaults", {}).get("sample")), (profile, "hardware", {})]
    absent += [(profile, "evidence", {}), *((profile, study, None) for study in STUDIES)]
    absent = [entry for entry in absent if entry[1] not in entry[0]]
    for parent, key, value in absent:
        parent[key] = value
    defaults = [key for key in ("evidence", "hardware", *STUDIES) if key not in params["defaults"]]
    params["defaults"].update({key: {} for key in defaults})
    if absent or defaults:
        yaml.dump(params, path)
        print(f"{path}: wrote out the keys that dvc.yaml tracks; no value has changed", flush=True)


def finish_last_stage(changed: Sequence[Path]) -> None:
    """`changed` holds the stamps of the jobs that ran or were restored."""
    if os.environ.get(STAGE) != LAST_STAGE:
        return
    folders = {path.parts[2] for path in changed} - {LAST_STAGE}
    with Repo() as repo:
        # DVC skips a stage whose data or libraries have changed, as it cannot see those. This one then remakes it.
        for stage in repo.index.stages:
            if any(Path(out.def_path).name in folders for out in stage.outs):
                # `Stage.commit` would wait for the lock of the `dvc repro` that runs this.
                stage.save(allow_missing=True)
                for out in (out for out in stage.outs if out.exists):
                    out.commit()
                stage.dump(update_pipeline=False)
        # Once the profile changes, DVC would delete each folder on this list, with the user's files in it.
        with repo.state.links as links:
            for path in [path for path in links if path.startswith("artifacts/")]:
                del links[path]
