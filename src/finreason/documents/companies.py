"""The name of the company that a document is about."""

import re
from collections.abc import Iterator
from itertools import islice

from finreason.documents.rows import Row, Section
from finreason.documents.statements import titled_statement
from finreason.documents.table_facts import TableReader

LEGAL_FORM = (
    r"(?:inc|incorporated|corp|corporation|company|co|ltd|limited|plc|llc|l\.p|ag|se|s\.a|n\.v|gmbh|ab|group|holdings?)"
)
_COMPANY_LINE = re.compile(
    rf"(?i)(?:company: ?(.{{2,60}})|(.{{2,60}}?,? {LEGAL_FORM}\b\.?)(?: and subsidiar.*|\W.{{0,80}})?)"
)


def company_names(sections: list[Section], readers: list[TableReader]) -> Iterator[str]:
    """From a filing's cover, the lines above its statements, or a column."""
    opening = list(islice((row.text() for own in sections for row in (*own.before, *own.header, *own.body)), 80))
    for earlier, line in zip(["", *opening], opening, strict=False):
        if (at := line.lower().find("(exact name of registrant")) >= 0:
            yield (line[:at].strip() or earlier)[-60:]
        elif match := re.fullmatch(r"(?:Entity Registrant Name|Trading Symbol) (.{1,60})", line):
            yield match[1]
    # A row or a column may be one company's among others.
    above = (
        text for own in sections[:4] for text in (*map(Row.text, own.before), *(row.cells[0] for row in own.header))
    )
    titles = (title for reader in readers if reader.origin.is_primary for title in reader.origin.titles)
    for line in (*islice(above, 4), *titles):
        match = _COMPANY_LINE.fullmatch(line)
        if match and not titled_statement(line) and (name := match[1] or match[2]).count(" ") < 7:
            yield name
    for reader in readers:
        yield from reader.companies
