"""The card that travels with a model."""

from collections.abc import Mapping, Sequence

from finreason.answering.confidence import CONFIDENT, Calibration, confidence_measures
from finreason.answering.settings import Design
from finreason.answering.signals import Probe

CARD = "card.md"
DATA = {
    "sample": "generated data, so it is of no use on real reports",
    "official": "the official train files",
    "local": "a local copy of the train files",
}


def card(
    design: Design,
    calibration: Calibration,
    trained_on: Mapping[str, int],
    scored: Mapping[str, Sequence[Probe]],
    profile: str,
    data: str,
) -> str:
    """`trained_on` counts each dataset's train questions, and `scored` has each reporting split's probes."""
    rows = []
    for split, probes in scored.items():
        measures = confidence_measures([probe for probe in probes if probe.kind == "asked"], calibration)
        shares = (measures[name] for name in ("accuracy", "withheld", "confident", "confident_right"))
        rows.append(f"| {split} | {measures['n']:,} | {' | '.join('' if s is None else f'{s:.1%}' for s in shares)} |")
    layers = f"The first {design.layers} layers" if design.layers else "All layers"
    encoder = f"`{design.encoder.id}` at revision `{design.encoder.revision}`"
    counts = " and ".join(f"{count:,} {dataset}" for dataset, count in trained_on.items())
    table = "\n".join(rows)
    return f"""# finreason `best`

Answers numerical questions about a financial report with a program over the report's own numbers.

- **Base model.** {layers} of {encoder if design.encoder.revision else "a local encoder"}.
- **Data.** Profile `{profile}`, on {DATA[data]}: {counts} questions, with others invented by rule on their pages.
  FinQA and ConvFinQA are by Chen et al. (2021, 2022), under the MIT licence.

## Scores

By the official metric, each turn on the model's own history, with these files' weights. Accuracy counts every answer,
also those that `ask` withholds. A confident answer has a confidence of {CONFIDENT} or more.

| Split | Questions | Accuracy | Withheld | Confident | Confident and right, of confident |
|---|---|---|---|---|---|
{table}

## Limits

- English only. It learned from single pages of US annual reports, and reads at most {design.evidence_tokens} tokens
  of a report for each question.
- It knows few accounting definitions. Name both numbers of a ratio.
- Confidence is calibrated on the datasets' validation pages, and may be off on other kinds of report.
- It does not notice every question that the report cannot answer. Check the sources that it gives.
"""
