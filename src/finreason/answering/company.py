"""Tells the report's own company, which a question may name freely, from any other."""

import re
from pathlib import Path

from finreason.answering.glossary import Glossary
from finreason.answering.words import MARKED, Words
from finreason.documents.companies import LEGAL_FORM

_LEGAL = re.compile(rf"(?i)^the |\.com\b|,? \b{LEGAL_FORM}\b\.?")
_FORMERLY = re.compile(r"(?i) ?\((?:formerly|previously|now|then|a\.?k\.?a\.?|ticker|nyse|nasdaq)[^()]*\)")
_CAPITALS = re.compile(r"\b[A-Z][\w&]*(?: [A-Z][a-z][\w&]*)*")


class Company:
    def __init__(self, names: list[str], file: Path, glossary: Glossary) -> None:
        self._glossary = glossary
        self._names = sorted(
            {short for name in names if (short := _LEGAL.sub("", name).strip(" ,."))}, key=len, reverse=True
        )
        self._in_file_name = [
            own for own in re.findall(r"(?:(?<![a-z\d])\d)?[a-z]+", file.stem.lower()) if len(own) > 1
        ]
        self.words: Words = frozenset().union(*map(glossary.words, self._names))

    def without_name(self, question: str) -> tuple[str, Words]:
        """And the words that may be the company's name, but may as well be a segment's."""
        question = _FORMERLY.sub("", question)
        for name in (name for name in self._names if " " in name):
            question = re.sub(rf"(?i)\b{re.escape(name)}\b(?:['\u2019]s?)?", "the company", question)
        short = [*(name.split()[0] for name in self._names), *self._in_file_name]
        for run in _CAPITALS.findall(question):
            words = run.split()
            spans = (words[start:end] for start in range(len(words)) for end in range(start + 1, len(words) + 1))
            short += [" ".join(span) for span in spans if self._is_abbreviated(span)]
        named = (self._glossary.wording(name) for name in short)
        return question, frozenset().union(*(own.required for own in named if not own.concept)) - MARKED

    def _is_abbreviated(self, words: list[str]) -> bool:
        """In the file's name, as `gm` or `adbe`."""
        squeezed, initials = "".join(words).lower(), "".join(word[0] for word in words).lower()
        letters = [".*".join(own) for own in self._in_file_name if 3 <= len(own) <= 5 and len(words) == 1]
        is_ticker = not self._names and any(re.match(pattern, squeezed) for pattern in letters)
        own_initials = ["".join(re.findall(r"\b[A-Z]", name)).lower() for name in self._names if " " in name]
        return is_ticker or squeezed in (*self._in_file_name, *own_initials) or initials in self._in_file_name
