"""A laid-out table as Markdown and as booktabs LaTeX."""

import re

from finreason.report.page.layouts import Laid

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def as_markdown(table: Laid) -> str:
    rule = ["---" if at < table.text_columns else "--:" for at in range(table.cells.shape[1])]
    header, *rows = ([re.sub(r"[\\|*_`<]", r"\\\g<0>", cell) for cell in row] for row in _rows(table))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return f"**{table.title}.** {table.note}\n\n{lines}\n"


def as_latex(table: Laid) -> str:
    """It needs the packages booktabs and adjustbox."""
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in _rows(table))
    alignment = ("l" * table.text_columns).ljust(table.cells.shape[1], "r")
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_escaped(f'{table.title}. {table.note}')}}}",
        rf"\label{{tab:{table.name}}}",
        r"\smallskip",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def _rows(table: Laid) -> list[list[str]]:
    return [list(table.cells.columns), *table.cells.to_numpy().tolist()]


def _escaped(text: str) -> str:
    text = re.sub(r"[\\~^&%$#_{}]", lambda match: _LATEX.get(match[0], f"\\{match[0]}"), text)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)
