"""The text of a PDF, as lines of positioned cells."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from finreason.documents.amounts import CURRENCY, is_amount
from finreason.documents.positions import Cell, Line
from finreason.documents.progress import counted
from finreason.documents.rows import MAX_PAGES, TooLarge, Unreadable
from finreason.documents.statements import titled_statement

# In heights of the type.
SAME_LINE = 0.45
SAME_CELL = 0.5
RAISED = 0.8
LEAST_CHARACTERS = 20
LEAST_COLUMN_LINES = 6

# PDFium marks a hyphen at a line's end, and leaves out the break. Dots may lead the eye from a name to its numbers.
_WORD = re.compile(r"(?:[^\s\ufffe\x02.]|(?<!\.)\.(?! ?\.))+[\ufffe\x02]?")
_MARK = re.compile(r"(?:\(\w\w?\),?)+|\d(?:,\d)*|[a-z*]")
_PAGE_NUMBER = re.compile(r"(?i)(?:page )?-? ?(?:[a-z]-)?\d{1,3} ?-?(?: of \d+)?")


def pdf_lines(path: Path, faults: list[str], *, progress: bool) -> list[Line]:
    try:
        with closing(pdfium.PdfDocument(path)) as document:
            if len(document) > MAX_PAGES:
                raise TooLarge(f"{MAX_PAGES} pages")
            pages = [_lines(document, at) for at in counted(range(len(document)), "page", progress)]
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("is locked with a password; save a copy without one") from error
        raise Unreadable(f"not a PDF, or a damaged one: {error}") from error
    blank = [at for at, page in enumerate(pages, start=1) if sum(len(line.text()) for line in page) < LEAST_CHARACTERS]
    if len(blank) == len(pages):
        raise Unreadable("holds no text, as a scan does; run it through OCR first")
    if len(blank) > len(pages) / 4:
        faults.append(f"{len(blank)} pages hold no text, as scans do, and were left out; the first is page {blank[0]}")
    return list(_without_running_heads(pages))


def _lines(document: pdfium.PdfDocument, at: int) -> list[Line]:
    with closing(document[at]) as page, closing(page.get_textpage()) as text:
        words = sorted(_words(text))
    rows: list[list[tuple[float, float, Cell]]] = []
    for word in words:
        if (
            rows
            and word[0] - rows[-1][-1][0] < SAME_LINE * max(word[1], rows[-1][-1][1])
            and word[0] - rows[-1][0][0] < word[1]
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    lines, last, usual = list[Line](), -math.inf, median([height for _, height, _ in words] or [0])
    for row in rows:
        base, height, _ = max(row, key=lambda word: (len(word[2].text) > 1, word[1]))
        kept = [cell for _, size, cell in row if size > RAISED * height or not _MARK.fullmatch(cell.text)]
        is_marks = lines and all(re.fullmatch(r"\(\w\)", cell.text) for cell in kept) and height < RAISED * usual
        if not is_marks and (cells := _cells(sorted(kept), height)):
            lines.append(Line(f"page {at + 1}", cells, cells[0].left, (base - last) / height, at + 1))
            last = base
    return _column_by_column(lines)


def _column_by_column(lines: list[Line]) -> list[Line]:
    """Where a page has two columns of text, the left one comes first. A table's second column holds numbers."""
    if not lines:
        return lines
    left, right = min(line.cells[0].left for line in lines), max(line.cells[-1].right for line in lines)
    pairs = (
        pair
        for line in lines
        for pair in pairwise(line.cells)
        if pair[0].text.count(" ") > 3 and pair[1].text[0].isalpha()
    )
    starts = Counter(
        round(cell.left)
        for before, cell in pairs
        if 0.3 < (cell.left - left) / (right - left) < 0.7 and before.right - left > (cell.left - left) / 2
    )
    gutter, count = max(starts.items(), key=lambda own: own[1], default=(0, 0))
    if count < LEAST_COLUMN_LINES:
        return lines
    ordered: list[Line] = []
    for is_across, group in groupby(
        lines, key=lambda line: any(own.left < gutter - 1 < own.right for own in line.cells)
    ):
        run = list(group)
        is_split = not is_across and any(
            round(cell.left) == gutter and cell.text[0].isalpha() for line in run for cell in line.cells
        )
        for is_left in (True, False) if is_split else ():
            sides = ((line, [cell for cell in line.cells if (cell.left < gutter - 1) == is_left]) for line in run)
            ordered += [line._replace(cells=cells, indent=cells[0].left) for line, cells in sides if cells]
        ordered += [] if is_split else run
    return ordered


def _words(page: pdfium.PdfTextPage) -> Iterator[tuple[float, float, Cell]]:
    """Each with how far down the page it stands, and its height. Text may be turned by quarters."""
    count, handle, first, last = page.count_chars(), page.raw, raw.FS_RECTF(), raw.FS_RECTF()
    text = page.get_text_range()
    if len(text) != count:
        text = "".join(
            chr(code) if (code := raw.FPDFText_GetUnicode(handle, at)) < 0x110000 else " " for at in range(count)
        )
    angles = Counter(
        round(raw.FPDFText_GetCharAngle(handle, m.start()) / math.pi * 2) % 4 for m in list(_WORD.finditer(text))[::20]
    )
    turn = max(angles, key=angles.__getitem__, default=0)
    for match in _WORD.finditer(text):
        raw.FPDFText_GetLooseCharBox(handle, match.start(), first)
        raw.FPDFText_GetLooseCharBox(handle, match.end() - 1, last)
        if turn == 0:
            left, right, down, height = first.left, last.right, -first.bottom, first.top - first.bottom
        elif turn == 1:
            left, right, down, height = -first.top, -last.bottom, -first.left, first.right - first.left
        elif turn == 2:
            left, right, down, height = -first.right, -last.left, first.top, first.top - first.bottom
        else:
            left, right, down, height = first.bottom, last.top, first.right, first.right - first.left
        if height > 0 and right > left:
            yield down, height, Cell(left, right, match[0].replace("\ufffe", "-").replace("\x02", "-"))


def _cells(words: list[Cell], height: float) -> list[Cell]:
    groups: list[list[Cell]] = []
    for word in words:
        last = groups[-1][-1] if groups else None
        is_near = last and word.left - last.right < SAME_CELL * height
        # Close-set columns are no further apart than words.
        if is_near and last and last.text[-1] in "0123456789)%\u2014" and is_amount(last.text):
            is_number = CURRENCY.fullmatch(word.text) or (is_amount(word.text) and word.text[-1] not in "-\u2013\u2014")
            is_group = last.text.strip("(-").isdigit() and len(last.text) < 5 and re.match(r"\d{3}\b", word.text)
            is_near = not is_number or len(groups[-1]) > 2 or bool(is_group)
        if is_near:
            groups[-1].append(word)
        else:
            groups.append([word])
    return [Cell(own[0].left, own[-1].right, " ".join([word.text for word in own]), tuple(own[:24])) for own in groups]


def _without_running_heads(pages: list[list[Line]]) -> Iterator[Line]:
    """Page numbers, and what recurs at the top or the foot of pages, would break a table that runs on."""

    def shape(line: Line) -> str:
        return re.sub(r"\d+", "0", line.text())

    counts = Counter(
        own for page in pages for own in {shape(line) for line in (*page[:3], *page[-2:]) if len(line.cells) < 3}
    )
    running = {
        own
        for own, count in counts.items()
        if count > max(3, len(pages) / 5)
        and not titled_statement(own)
        and "illions" not in own
        and "thousands" not in own
    }
    for page in pages:
        for at, line in enumerate(page):
            is_edge = at < 3 or at >= len(page) - 2
            is_number = at in (0, len(page) - 1) and line.gap > 2 and _PAGE_NUMBER.fullmatch(line.text())
            if not (is_number or (is_edge and shape(line) in running and shape(line) != "0")):
                yield line
