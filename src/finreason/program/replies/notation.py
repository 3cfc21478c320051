"""How chat models dress their replies: Markdown, LaTeX, labels, and numbers with signs and units."""

import re

CALCULATION_LABEL = re.compile(r"\bcalculations? ?:", re.IGNORECASE)
ANSWER_LABEL = re.compile(r"\b(?:final )?answer ?:", re.IGNORECASE)

AMOUNT = (
    r"[-+]?(?:[$€£] ?-?)?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)(?!\d|[.,]\d)"
    r"(?: ?%| per ?cent\b)?(?: (?:thousand|[mb]illion)s?\b)?"
)
# After a number or a call, this goes on with the arithmetic.
OPERATOR = r" *(?:[-+*/^\u00d7÷]|x|minus|plus|times|divided by|multiplied by) *[-$#(.]*\d"

# Small models repeat the question first, and go on to ask themselves another.
_QUESTION = re.compile(r"^ *(?:q|question):.*", re.IGNORECASE | re.MULTILINE)
_FENCE = re.compile(r"```(?:[a-z]+(?= *\n))?")
_LATEX_WRAPPER = re.compile(r"\\(?:text|textbf|mathrm|boxed)\{([^{}]*)\}")
_DECORATION = re.compile(r"`|\*\*(?!\s?\d)|(?<![\d)])(?<![\d)] )\*\*|\\[][()]|\\(?=[%$#_])|\$\$|\r")


def plain(reply: str) -> str:
    text = _FENCE.sub("", reply.replace("\u2212", "-").replace("\u00a0", " ").replace("{,}", ","))
    # Twice, for `\boxed{\text{...}}`.
    text = _LATEX_WRAPPER.sub(r"\1", _LATEX_WRAPPER.sub(r"\1", text))
    opening, *after_questions = _QUESTION.split(_DECORATION.sub("", text).strip())
    return (after_questions[0] if after_questions and not opening else opening).strip()


def literal(amount: str) -> str:
    """`$1,200 million` is `1,200`, as programs keep the report's units."""
    return re.sub(r"[^-\d.,%]", "", re.sub(r"per ?cent", "%", amount, flags=re.IGNORECASE))
