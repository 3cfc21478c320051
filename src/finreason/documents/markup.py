"""The text and tables of an HTML page. Nothing that it links to is fetched, and no script runs."""

import re
from collections.abc import Iterator

from lxml import etree, html

from finreason.documents import layout
from finreason.documents.positions import Cell, Line
from finreason.documents.rows import MAX_COLUMNS, Row, Section, Unreadable

_BLOCKS = {"div", "p", "li", "tr", "table", "caption", "hr", "section", "title", "pre", *(f"h{n}" for n in range(1, 7))}
_UNSEEN = {"script", "style", "template", "ix:header"}
_HIDDEN = re.compile(r"display: ?none")
_RAISED = re.compile(r"vertical-align: ?super|position: ?relative; ?top: ?-")
_INDENT = re.compile(
    r"(?:(?:padding|margin)-left|text-indent): ?(-?\d+(?:\.\d+)?)|padding:(?: ?[^ ;]+){3} (\d+(?:\.\d+)?)"
)


def parse_page(text: str) -> html.HtmlElement:
    try:
        return html.document_fromstring(
            text.encode(), html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
        )
    except etree.ParserError as error:
        raise Unreadable("holds no number") from error


def page_sections(root: html.HtmlElement, faults: list[str]) -> Iterator[Section]:
    pieces: list[str] = []
    count = 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS and (text := " ".join("".join(pieces).split())):
            yield Section([Row("", [text])])
            pieces = []
        if event == "end":
            pieces.append(" " * (element.tag in ("td", "br")) + (element.tail or ""))
        elif _is_unseen(element):
            walk.skip_subtree()
        elif element.tag == "table" and element.find(".//table") is None:
            count += 1
            yield Section([Row("", [_text(caption)]) for caption in element.iter("caption")])
            yield from layout.sections_of(list(_lines(element, f"table {count}")), faults, has_spans=True)
            walk.skip_subtree()
        else:
            pieces.append(element.text or "")
    if text := " ".join("".join(pieces).split()):
        yield Section([Row("", [text])])


def _is_unseen(element: etree._Element) -> bool:
    """Or a footnote's mark."""
    style = element.get("style", "")
    if element.tag == "sup" or (style and _RAISED.search(style)):
        return len("".join(element.itertext())) < 10
    return element.tag in _UNSEEN or bool(style and _HIDDEN.search(style))


def _text(element: etree._Element) -> str:
    pieces = []
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, own in walk:
        if event == "end":
            pieces.append(
                " " * (own.tag in _BLOCKS or own.tag == "br") + ((own.tail or "") if own is not element else "")
            )
        elif _is_unseen(own):
            walk.skip_subtree()
        else:
            pieces.append(own.text or "")
    return " ".join("".join(pieces).replace("\u200b", "").split())


def _lines(table: etree._Element, where: str) -> Iterator[Line]:
    """A cell's position is that of the columns that it spans."""
    taken: dict[int, tuple[int, int]] = {}  # by a cell of a row above: its width, and its last row
    for number, row in enumerate(table.iter("tr")):
        cells, at, indent = list[Cell](), 0, 0.0
        for element in row.iterchildren("td", "th"):
            while at in taken and taken[at][1] >= number:
                at += taken[at][0]
            width, height = _span(element, "colspan"), _span(element, "rowspan")
            if height > 1:
                taken[at] = (width, number + height - 1)
            if text := (_text(element) if len(element) else " ".join((element.text or "").split())):
                indent = indent if cells else 100 * at + _indent(element)
                cells.append(Cell(at, at + width, text))
            at += width
        if cells:
            yield Line(f"{where}, row {number + 1}", cells, indent, gap=2)


def _span(cell: etree._Element, name: str) -> int:
    text = cell.get(name, "1").strip()
    return min(max(int(text), 1), MAX_COLUMNS) if text.isdecimal() and len(text) < 9 else 1


def _indent(cell: etree._Element) -> float:
    styles = ";".join(own.get("style", "") for own in cell.iter())
    text = "".join(cell.itertext()).lstrip(" \n\t")
    return sum(float(left or last) for left, last in _INDENT.findall(styles)) + 2 * (
        len(text) - len(text.lstrip("\u00a0"))
    )
