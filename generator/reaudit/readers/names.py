"""Match features across datasets that spell their names differently."""

from collections.abc import Iterable, Mapping

import pandas as pd

from reaudit.readers.spelling import plain_name


def match_features(
    names: Iterable[str], targets: Iterable[str], aliases: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Map each name to the one target that is the same feature. Ambiguous names stay unmatched."""
    same = {plain_name(a): plain_name(b) for a, b in (aliases or {}).items()}

    def by_plain_name(features: list[str]) -> dict[str, str]:
        keys = pd.Index([same.get(plain := plain_name(name), plain) for name in features])
        unique = ~keys.duplicated(keep=False)
        return {k: name for k, name, ok in zip(keys, features, unique, strict=True) if ok}

    names, targets = list(names), list(targets)
    ours, theirs = by_plain_name(names), by_plain_name(targets)
    exact = set(names) & set(targets)
    loose = {ours[k]: theirs[k] for k in ours if k in theirs and theirs[k] not in exact}
    return {
        name: name if name in exact else loose[name]
        for name in names
        if name in exact or name in loose
    }
