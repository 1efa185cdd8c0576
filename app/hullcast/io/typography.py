"""Characters that word processors and publishers put in place of plain ones."""

import re

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
PLAIN_CHARACTERS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufe63\uff0d", "-")
    | dict.fromkeys("\u2018\u2019\u2032", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u00a0\u2002\u2003\u2009\u202f", " ")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
    | {"\u2044": "/"}
)


def with_subscripts(formula: str) -> str:
    """For display. A number that counts whole molecules, as in CuSO4·5H2O, stays on the line."""
    return re.sub(r"(?<=[A-Za-z)\]}])[0-9./]+", lambda m: m[0].translate(SUBSCRIPTS), formula)
