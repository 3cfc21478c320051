from pathlib import Path

from finreason.data.records import Dataset
from finreason.data.sample.records import sample_records
from finreason.data.settings import Sample
from finreason.files import write_json_list


def run(*, raw: list[Path], dataset: Dataset, settings: Sample) -> None:
    for path in raw:
        write_json_list(path, sample_records(dataset, path.stem, settings))
