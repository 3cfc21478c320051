"""Writes the self-contained page, and each of its tables as Markdown and LaTeX."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from finreason.files import read_text
from finreason.report.figures import draw_curves
from finreason.report.page.examples import Example
from finreason.report.page.layouts import laid_claims, laid_tables
from finreason.report.page.markup import as_latex, as_markdown
from finreason.report.parts import CURVES
from finreason.report.tables import provenance, read_table

TEMPLATE = Path(__file__).with_name("report.html")
FIGURES = {
    "figure2.png": "The strong ranker's accuracy and reward ratio",
    "figure3.png": "The bandit's moving-average reward",
    "errors.png": "Errors by kind",
}


def write_report(
    results: Sequence[Path], page: Path, tables: Path, examples: Sequence[Example] = (), template: Path = TEMPLATE
) -> None:
    files = {path.name: path for path in results}
    claims = read_table(files["claims.csv"])
    source = read_table(files["data.csv"])
    verdicts, laid = laid_claims(claims) if len(claims) else None, list(laid_tables(files))
    tables.mkdir(parents=True, exist_ok=True)
    for table in filter(None, (verdicts, *laid)):
        (tables / f"{table.name}.md").write_text(as_markdown(table), encoding="utf-8")
        (tables / f"{table.name}.tex").write_text(as_latex(table), encoding="utf-8")
    images = {title: files[name].read_bytes() for name, title in FIGURES.items() if name in files}
    curves = {
        part.name: {file.stem: read_table(file) for file in sorted((part / CURVES).iterdir())}
        for part in results
        if (part / CURVES).is_dir()
    }
    if curves:
        draw_curves(curves, provenance(source)).savefig(drawn := io.BytesIO())
        images["Training curves"] = drawn.getvalue()
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    text = environment.from_string(read_text(template)).render(
        is_demo=source["data"].iloc[0] == "sample",
        provenance=provenance(source),
        claims=claims.fillna({"note": ""}).to_dict("records"),
        verdicts=verdicts,
        tables=laid,
        images={title: base64.b64encode(image).decode() for title, image in images.items()},
        examples=examples,
    )
    page.write_text(text + "\n", encoding="utf-8")
