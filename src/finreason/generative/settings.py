"""Where the study's instructions are."""

from pathlib import Path

PROGRAM_PROMPT = Path(__file__).with_name("prompts") / "program.txt"
