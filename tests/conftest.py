import sys
from pathlib import Path

import pytest
from hypothesis import settings
from tiny import save_tiny_encoder, save_tiny_model

from finreason.config import INSTRUCTIONS, Precision, Sample
from finreason.data.evidence import full_report
from finreason.data.readers import read_records
from finreason.data.schema import Evidenced
from finreason.data.synthetic import sample_records
from finreason.files import read_text, write_json_list
from finreason.pipeline.process import tune_process

tune_process()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SAMPLE = Sample(seed=0, train_pages=60, reporting_pages=8)
FLOAT32 = Precision(device="cpu", dtype="float32", quantisation="none")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name not in ("test_scenarios.py", "test_whole_graph.py", "test_processes.py"))


@pytest.fixture(autouse=True)
def fresh_accelerator():
    """Accelerate keeps one device and precision for a whole process."""
    yield
    if state := sys.modules.get("accelerate.state"):
        state.AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "conformance").is_dir():
        pytest.skip("needs the real data in ../shared, which is absent")
    return folder


@pytest.fixture(scope="session")
def sample_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    for dataset, splits in (("convfinqa", ("train", "dev")), ("finqa", ("train", "test"))):
        for split in splits:
            write_json_list(folder / dataset / f"{split}.json", sample_records(dataset, split, SAMPLE))
    return folder


@pytest.fixture(scope="session")
def conversations(sample_dir):
    return [
        Evidenced(**dict(c), evidence=full_report(c.report, len(c.questions)))
        for c in read_records(sample_dir / "convfinqa/dev.json")
    ]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, sample_dir):
    return save_tiny_model(tmp_path_factory.mktemp("tiny-model"), sample_dir / "convfinqa/train.json")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, sample_dir):
    return save_tiny_encoder(tmp_path_factory.mktemp("tiny-encoder"), sample_dir / "finqa/train.json")


@pytest.fixture(scope="session")
def prompter(tiny_model):
    from finreason.generation.prompts import Prompter

    return Prompter(tiny_model, read_text(INSTRUCTIONS / "brief.txt"), max_evidence_tokens=100)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="report.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save
