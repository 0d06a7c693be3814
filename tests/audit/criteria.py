"""Stored results with known tests, on which a criterion is judged without running anything."""

import pandas as pd

from reaudit.audit.cells import Catalogue
from reaudit.audit.rules import Stated, judge
from reaudit.findings.expressions import Scope
from reaudit.findings.schema import Claim
from reaudit.results.facts.testing import Designed
from reaudit.results.records import Lineage, Result
from reaudit.results.rounding import to_record

COLUMNS = ["effect", "ci_low", "ci_high", "p", "q", "call", "q_equivalence"]
UP = [2.0, 1.0, 3.0, 1e-4, 0.002, "up", 1.0]
DOWN = [-1.2, -1.8, -0.6, 2e-4, 0.003, "down", 1.0]
NOMINAL = [0.9, 0.1, 1.7, 0.03, 0.4, "undecided", 1.0]
NOISE = [2.5, -1.0, 6.0, 0.16, 0.6, "undecided", 1.0]
SMALL = [0.02, -0.1, 0.14, 0.7, 0.8, "equivalent", 0.001]


def stored(values, kind="test", params=None, people=range(64), facts=(), **lineage):
    """A record. Two that are given the same `people` have the same subjects."""
    sizes = {"n_samples": 50, "n_subjects": 50, "n_units": 50, "n_studies": 1}
    design = Designed(about=[()], noun="mice", sketch=list(people), **sizes)
    lineage = Lineage(**{"outcome": ["diet"], "facts": [design, *facts]} | lineage)
    return to_record(kind, repr(values), params or {}, Result(values, lineage, ""))


def table(rows, columns=COLUMNS):
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("feature")


def screen(rows, **more):
    features = table(rows)
    up, down = (int((features["call"] == call).sum()) for call in ("up", "down"))
    counts = {"n_significant": up + down, "n_up": up, "n_down": down, "n_cases": 25}
    return stored({"features": features, **counts}, "differential_abundance", **more)


def flags(records, code, drafts=(), cites=(), **claim):
    """The flags on a criterion, which must hold."""
    records = {f"f/{name}": record for name, record in records.items()}
    scope = Scope(records, {name[2:]: name for name in records})
    criterion = scope.evaluate(code)
    assert criterion.value is True
    claim = Claim(text="t", holds_if=code, **claim)
    cited, catalogue = {code: scope.evaluate(code) for code in cites}, Catalogue(records, drafts)
    stated = Stated(claim, scope, criterion, criterion.evidence, [], catalogue, cited)
    return judge(stated, "mice")


def faults(records, code, **more):
    return {flag.rule for flag in flags(records, code, **more) if flag.level != "note"}
