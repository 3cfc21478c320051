"""What a job's process imports."""

import subprocess
import sys

ANSWER = """
import sys
from finreason.config import Lora, ModelRef, Precision
from finreason.pipeline.process import hide_unused_libraries
hide_unused_libraries(quantised=False)
import finreason.steps.score_replies
assert "transformers" not in sys.modules
import finreason.steps.mine_failures
from finreason.models.loading import load_with_new_adapter
precision = Precision(device="cpu", dtype="auto", quantisation="none")
load_with_new_adapter(ModelRef(id=sys.argv[1], revision=None), precision, Lora(rank=2, alpha=2), 0)
print(*sorted({"bitsandbytes", "peft", "scipy", "sklearn", "trl"} & sys.modules.keys()))
import scipy.special
"""


def test_a_job_loads_no_library_that_it_does_not_use_and_can_still_import_one(tiny_model):
    assert subprocess.check_output([sys.executable, "-c", ANSWER, tiny_model.id], text=True) == "peft\n"
