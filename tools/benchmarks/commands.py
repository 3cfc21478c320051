"""How long a person waits for `finreason ask` and `score`, against the limits that they promise."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from finreason.data.readers import read_records
from finreason.files import write_json, write_json_list
from finreason.program.syntax import parse, to_tokens
from tools.benchmarks.results import Result

LIMITS = {"ask_first_answer": (3, "s"), "ask_follow_up": (2, "s"), "ask_memory": (2000, "MB")}
SCORE_SECONDS = 1

# The command itself, in a process of its own, with a note of the time whenever it prints.
_TIMED_COMMAND = """
import json, sys, time, typer
from finreason.cli import app
from finreason.models.memory import peak_resident_mb
times = []
typer.echo = lambda *_, **__: times.append(time.time())
app(sys.argv[1:], standalone_mode=False)
print(json.dumps([times, peak_resident_mb()]))
"""


def timed_ask(report: Path, questions: Sequence[str]) -> tuple[float, float, float]:
    """Seconds to the first answer, those of the slowest later one, and megabytes. A first call fills the caches.

    The questions come line by line, so the model is loaded before the first answer.
    """
    command, typed = [sys.executable, "-c", _TIMED_COMMAND, "ask", str(report)], "\n".join(questions).encode()
    subprocess.check_output(command, input=typed)
    began = time.time()
    times, memory = json.loads(subprocess.check_output(command, input=typed))
    return times[0] - began, max(later - earlier for earlier, later in pairwise(times)), memory


def ask_results(conversations: Path, scratch: Path) -> Iterator[Result]:
    """On the longest report that has follow-ups."""
    followed_up = (c for c in read_records(conversations, use="answering") if c.questions[1:])
    longest = max(followed_up, key=lambda conversation: len(conversation.report.model_dump_json()))
    write_json(report := scratch / "report.json", longest.report)
    for (name, (limit, unit)), ours in zip(LIMITS.items(), timed_ask(report, longest.questions), strict=True):
        yield Result(name, ours, limit, limit / ours, 1, unit, "the baseline is the limit")


def score_result(gold: Path, scratch: Path) -> Result:
    """Each turn is answered with its conversation's first program, so that some are right and most are not."""
    conversations, submission = read_records(gold, use="scoring"), scratch / "submission.json"
    entries = [
        {"id": t.id, "predicted": to_tokens(parse(c.gold[0].program))} for c in conversations for t in c.triples()
    ]
    write_json_list(submission, entries)
    began = time.perf_counter()
    subprocess.check_output([sys.executable, "-c", _TIMED_COMMAND, "score", str(submission), str(gold)])
    seconds, detail = time.perf_counter() - began, f"the baseline is the limit; {len(entries)} turns"
    return Result("score", seconds, SCORE_SECONDS, SCORE_SECONDS / seconds, 1, "s", detail)
