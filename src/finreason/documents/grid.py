"""A file's cells before they are understood."""

import html
import re
from typing import NamedTuple


class Exact(str):
    """A number that a spreadsheet holds as one, written plainly. No convention applies to it."""


class Row(NamedTuple):
    where: str  # such as `line 4`
    cells: list[str]  # one for a line of text, none for an empty line


class Unreadable(ValueError):
    """The message names the place and the cause. The caller adds the file."""


def without_markup(text: str) -> str:
    """Of HTML and of terminals, as text copied from either may hold. A raised mark is a footnote's."""
    text = re.sub(r"<sup>.{0,9}?</sup>|</?[a-z]{1,6}>|\x1b\[[\d;]*m|[\u200b\ufeff]", "", re.sub(r"<br ?/?>", " ", text))
    return html.unescape(text)
