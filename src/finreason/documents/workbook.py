"""Workbooks, with the saved results of their formulas."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from finreason.documents.progress import counted
from finreason.documents.rows import MAX_CELLS, Exact, Row, TooLarge, Unreadable
from finreason.documents.text import without_markup
from finreason.errors import list_some

MAX_UNPACKED_MB = 250

_FILLED_COLUMN = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)\d+"[^>/]*>')
_FILLED_ROW = re.compile(rb'<(?:\w+:)?row [^>]*?r="(\d+)"[^>/]*>(?:<(?:\w+:)?c [^>]*/>)*<(?:\w+:)?c [^>/]*>')
_UNSAVED = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>")


def sheet_rows(path: Path, faults: list[str], *, progress: bool) -> Iterator[tuple[str, list[Row]]]:
    """Of each visible sheet, with its name."""
    try:
        if zipfile.is_zipfile(path):
            _check_parts(path, faults)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for sheet in counted(book.sheets_metadata, "sheet", progress):
                if sheet.visible != SheetVisibleEnum.Visible or sheet.typ != SheetTypeEnum.WorkSheet:
                    continue
                try:
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                except CalamineError as error:
                    faults.append(f"sheet {sheet.name}: cannot be read, and was left out: {error}")
                    continue
                rows = [Row(f"sheet {sheet.name}, row {at}", list(map(_text, row))) for at, row in enumerate(cells, 1)]
                yield sheet.name, rows
    except PasswordError as error:
        raise Unreadable("is locked with a password; save a copy without one") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise Unreadable(f"not an XLSX workbook, or a damaged one: {error}") from error


def _check_parts(path: Path, faults: list[str]) -> None:
    """Calamine holds every cell up to a sheet's last, and takes a formula without a result for an empty cell."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_MB << 20:
            raise TooLarge(f"{MAX_UNPACKED_MB} MB when unpacked")
        cells = 0
        for part in (part for part in parts if re.search(r"worksheets/[^/]+\.xml$", part.filename)):
            xml = archive.read(part)
            columns = (
                sum((letter - 64) * 26**at for at, letter in enumerate(name[::-1]))
                for name in set(_FILLED_COLUMN.findall(xml))
            )
            cells += max(columns, default=0) * max(map(int, _FILLED_ROW.findall(xml)), default=0)
            if cells > MAX_CELLS:
                raise TooLarge(f"{MAX_CELLS:,} cells, up to the last filled one of each sheet")
            tags = (xml[xml.rfind(b"<c ", 0, match.start()) : match.start()] for match in _UNSAVED.finditer(xml))
            names = (re.search(rb'r="(\w+)"', tag) for tag in tags if b't="str"' not in tag)
            if unsaved := [name[1].decode() for name in names if name]:
                faults.append(
                    f"{Path(part.filename).stem}, cell {list_some(unsaved)}: a formula has no saved result, "
                    "and was left out; open and save the file in a spreadsheet"
                )


def _text(value: object) -> str:
    if isinstance(value, str):
        return " ".join(without_markup(value).split()) if value else ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Fifteen digits are all that a spreadsheet shows.
        text = f"{value + 0:.15g}"
        return Exact(f"{Decimal(text):f}" if "e" in text else text)
    return f"{value:%Y-%m-%d}" if isinstance(value, date) else str(value)
