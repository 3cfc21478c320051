"""Finds what would stop a later job before the first one starts."""

import subprocess
import sys
from collections.abc import Sequence

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import GatedRepoError

from finreason.dialogue.hosted.settings import Calls
from finreason.errors import InputError
from finreason.modeling.settings import Pretrained
from finreason.pipeline.stamps import Job


def check_ready(jobs: Sequence[Job], gpus: int) -> None:
    """`gpus` is the most that one job takes on this machine. Every fault is named at once."""
    faults = []
    if gpus and gpus > (present := _gpus_present()):
        faults.append(f"a job needs {gpus} CUDA GPU(s) and there are {present}; the cpu and demo profiles need none")
    named = (job.parameters.get("model") or job.parameters.get("design", {}).get("encoder") for job in jobs)
    models = dict.fromkeys(Pretrained(**model) for model in named if model)
    faults += filter(None, map(_access_fault, models))
    for calls in dict.fromkeys(Calls(**job.unstamped["calls"]) for job in jobs if "calls" in job.unstamped):
        try:
            calls.api_key()
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("no job was started:\n  " + "\n  ".join(faults))


def _gpus_present() -> int:
    # Torch would stay in Snakemake's memory for the whole run.
    return int(subprocess.check_output([sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]))


def _access_fault(model: Pretrained) -> str | None:
    if model.folder:
        return None if (model.folder / "config.json").is_file() else f"{model.folder} holds no config.json"
    try:
        hf_hub_download(model.id, "config.json", revision=model.revision)
    except GatedRepoError:
        return f"{model.id} is gated: accept its terms on the Hub, and set HF_TOKEN"
    except (OSError, ValueError) as error:
        return f"cannot load {model.id} at {model.revision}: {' '.join(str(error).split())}"
    return None
