"""What the pipeline keeps of a FinQA or ConvFinQA record, and the files of each dataset."""

from typing import Literal

from pydantic import BaseModel, Field

from finreason.program.execute import Value

Dataset = Literal["convfinqa", "finqa"]

RAW_SPLITS: dict[Dataset, tuple[str, ...]] = {"convfinqa": ("train", "dev"), "finqa": ("train", "dev", "test")}

# ConvFinQA's test labels are private.
REPORTING_SPLIT: dict[Dataset, str] = {"convfinqa": "dev", "finqa": "test"}

# In questions: train, and the reporting split.
OFFICIAL_SIZES: dict[Dataset, tuple[int, int]] = {"convfinqa": (11_104, 1490), "finqa": (6251, 1147)}

# The cleaned ConvFinQA holds all its splits in this one file.
CLEANED_FILE = "convfinqa_dataset.json"


class Report(BaseModel):
    """One page of a financial report."""

    page: str
    pre_text: list[str]
    table: list[list[str]]
    post_text: list[str]


class Gold(BaseModel):
    program: str
    answer: Value


class Triple(BaseModel):
    """A FinQA question or one ConvFinQA turn: context, question and answer."""

    id: str
    report: Report
    question: str
    gold: Gold


class Conversation(BaseModel):
    """Questions on one report. A FinQA record is a conversation of one turn."""

    id: str
    dataset: Dataset
    report: Report
    questions: list[str]
    gold: list[Gold]  # empty where the record has no labels
    # FinQA's answer in words, which may disagree with the program. Only `paper` pools show it.
    written_answer: str = Field(default="", exclude_if=lambda text: not text)

    @property
    def allows_bare_number(self) -> bool:
        """As a program."""
        return self.dataset == "convfinqa"

    def turn_id(self, turn: int) -> str:
        return f"{self.id}_{turn}" if self.dataset == "convfinqa" else self.id

    def triples(self) -> list[Triple]:
        return [
            Triple(id=self.turn_id(turn), report=self.report, question=question, gold=gold)
            for turn, (question, gold) in enumerate(zip(self.questions, self.gold, strict=True))
        ]


class Evidenced(Conversation):
    evidence: list[list[str]]  # for each turn, the lines that it adds
