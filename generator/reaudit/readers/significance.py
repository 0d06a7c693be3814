"""What other programs call their p-values and their verdicts. It imports nothing heavy."""

import re
from typing import Literal

Sort = Literal["verdict", "adjusted", "raw"]

_SUFFIX = r"([._].*)?"
# The first match decides, since an adjusted p-value's name often starts as a raw one's does.
_NAMES: dict[Sort, str] = {
    "verdict": r"(is[._]?)?(sig|significant)|reject(ed)?|diff_.+",
    "adjusted": (
        rf"(q([._ -]?val(ue)?)?|fdr|bh|w[ei]\.eBH){_SUFFIX}"
        rf"|p([._ -]?val(ue)?s?)?[._ -]?(adj(ust(ed)?)?|fdr|bh|holm|bonf(erroni)?|corrected){_SUFFIX}"
        rf"|(adj(usted)?|corrected)[._ ]?p([._ -]?val(ue)?)?{_SUFFIX}"
    ),
    "raw": rf"p([._ -]?val(ue)?s?)?{_SUFFIX}|Pr\(>.+\)|Pr\.\..+\.|w[ei]\.ep|raw[._]?p",
}
_PATTERNS = {sort: re.compile(names, re.IGNORECASE) for sort, names in _NAMES.items()}


def significance(name: str) -> Sort | None:
    """Whether a column's name is that of a verdict, or of an adjusted or a raw p-value."""
    if "__" in name:  # a taxon, such as p__Firmicutes
        return None
    return next((sort for sort, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)
