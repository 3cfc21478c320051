"""Downloads the official files, and splits records by report page.

A hash of the page's name decides its split and its fold, so both datasets and every seed agree.
"""

import hashlib
import io
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from finreason.data.readers import BrokenRecords, read_records
from finreason.data.schema import RAW_SPLITS, REPORTING_SPLIT, Conversation, Dataset
from finreason.errors import InputError

TIMEOUT_SECONDS = 60
FOLDS = 4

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


def draw(purpose: str, name: str) -> float:
    """A fixed number in [0, 1) for a name, independent between purposes."""
    return int.from_bytes(hashlib.sha256(f"{purpose}:{name}".encode()).digest()[:6]) / 2**48


def hold_out[Kind: Conversation](train: Sequence[Kind], purpose: str, share: float) -> tuple[list[Kind], list[Kind]]:
    """The rest, and those on a share of the pages."""
    kept: list[Kind] = []
    held_out: list[Kind] = []
    for conversation in train:
        (held_out if draw(purpose, conversation.report.page) < share else kept).append(conversation)
    return kept, held_out


def fold_of(conversation: Conversation) -> int:
    return int(FOLDS * draw("fold", conversation.report.page))


def fit_out_of_fold[Item, Model](
    train: Sequence[tuple[Conversation, Item]], fit: Callable[[list[Item]], Model], *, with_all: bool = True
) -> dict[int | None, Model]:
    """By the fold of pages that each model has not seen. The one under None has seen all."""
    folds = [fold_of(conversation) for conversation, _ in train]
    return {
        unseen: fit([item for fold, (_, item) in zip(folds, train, strict=True) if fold != unseen])
        for unseen in [*range(FOLDS), *([None] if with_all else [])]
    }


def fixed_subset[Kind: Conversation](conversations: Iterable[Kind], turns: int | None) -> list[Kind]:
    """Whole conversations, in a fixed random order, until they hold `turns` turns. None keeps all."""
    subset: list[Kind] = []
    count = 0
    for conversation in sorted(conversations, key=lambda c: draw("subset", c.id)):
        if turns is not None and count >= turns:
            break
        subset.append(conversation)
        count += len(conversation.questions)
    return subset


def prepare(
    dataset: Dataset, raw: Mapping[str, Path], validation_share: float, skip: Collection[str]
) -> dict[str, list[Conversation]]:
    try:
        records = {split: read_records(path, dataset, skip=skip, split=split) for split, path in raw.items()}
    except BrokenRecords as error:
        raise InputError(f"{error}\nMend them, or list their ids under data.skip_records in params.yaml.") from error
    reporting = REPORTING_SPLIT[dataset]
    if records["train"] == records[reporting]:
        raise InputError(f"{raw['train']}: train and {reporting} are the same records; each needs its own")
    held_out = {c.report.page for split in records if split != "train" for c in records[split]}
    for conversation in records["train"]:
        if conversation.report.page in held_out:
            print(f"{raw['train']}: record {conversation.id} is left out, as its page is also in a held-out split")
    usable = [c for c in records["train"] if c.report.page not in held_out]
    train, validation = hold_out(usable, "validation", validation_share)
    for split, kept in (("train", train), (reporting, records[reporting])):
        if not kept:
            raise InputError(f"{raw[split]}: no record is left once skipped records and held-out pages are set aside")
    return {"train": train, "validation": validation, reporting: records[reporting]}
