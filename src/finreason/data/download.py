"""Fetches the official files, each pinned by commit and checked against its git blob id."""

import hashlib
import io
import zipfile
from http.client import HTTPException
from urllib.request import urlopen

from finreason.data.layout import RAW_SPLITS
from finreason.data.records import Dataset
from finreason.errors import InputError

TIMEOUT_SECONDS = 60

_FINQA = "czyssrs/FinQA/0f16e2867befa6840783e58be38c9efb9229d742/dataset"
FINQA_FILES = {split: f"{_FINQA}/{split}.json" for split in RAW_SPLITS["finqa"]}
CONVFINQA_ARCHIVE = "czyssrs/ConvFinQA/cf3eed2d5984960bf06bb8145bcea5e80b0222a6/data.zip"
BLOB_IDS = {
    FINQA_FILES["train"]: "a6c2c5a60f9abe3fba5a793cc4d9e1dee2e09209",
    FINQA_FILES["dev"]: "970f239f591c782b17df420c0d343b780737f3da",
    FINQA_FILES["test"]: "59958c7c3bb3b21f4dff6bc912a0fe0ae710aee0",
    CONVFINQA_ARCHIVE: "bde03381e2d9ef0043796f2722f7a87633887358",
}
_WAY_OUT = (
    "To use a local copy, put convfinqa/train.json and dev.json, and finqa/train.json and test.json, in a folder "
    "and set data_dir in params.yaml, or pass --config data_dir=FOLDER."
)


def download(dataset: Dataset, host: str) -> dict[str, bytes]:
    """The content of each split's file."""
    if dataset == "finqa":
        return {split: _fetch(host, path) for split, path in FINQA_FILES.items()}
    with zipfile.ZipFile(io.BytesIO(_fetch(host, CONVFINQA_ARCHIVE))) as archive:
        return {split: archive.read(f"data/{split}.json") for split in RAW_SPLITS[dataset]}


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _fetch(host: str, path: str) -> bytes:
    url = f"{host.rstrip('/')}/{path}"
    print(f"Downloading {url}", flush=True)
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content: bytes = response.read()
    except (OSError, HTTPException) as error:
        raise InputError(f"cannot download {url}: {error}\n{_WAY_OUT}") from error
    if blob_id(content) != BLOB_IDS[path]:
        raise InputError(
            f"{url} is not the pinned file: its git blob id is {blob_id(content)}, not {BLOB_IDS[path]}\n{_WAY_OUT}"
        )
    return content
