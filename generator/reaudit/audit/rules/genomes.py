"""Rules on distances, on scores with parts in common, on predictions, and on pipelines."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise, product

from reaudit.audit.rules import UNITS, Fault, Stated, rule
from reaudit.errors import InputError, listed
from reaudit.findings.expressions import parse
from reaudit.findings.lookups import Reading
from reaudit.results.facts import covers
from reaudit.results.facts.genomes import (
    ArmPipelines,
    Follows,
    Magnitude,
    Predicted,
    SharedComponents,
    TiedCut,
    Unchecked,
)

HIGHEST_P = 0.01
LEAST_R = 0.05


@rule("autocorrelated", "cautions", Follows)
def autocorrelated(fact: Follows) -> Fault | None:
    followed = [
        f"{name} (Mantel r = {r:.2f})"
        for name, r in fact.r.items()
        if r >= LEAST_R and fact.p[name] <= HIGHEST_P and name not in fact.allowed
    ]
    if not followed:
        return None
    place = f" {fact.place}" if fact.place else ""
    return Fault(
        f"{fact.predictor} follows {' and '.join(followed)}{place}, so neighbours are not "
        "exchangeable, and a Mantel test rejects too often even when it controls for this.",
        "The test allows for this once ten sites, and half of all, have a position or a place in "
        "the tree. Otherwise permute within regions or clades, with `strata`; or report r alone, "
        "with `mode: descriptive`.",
    )


@rule("autocorrelated", "cautions", Unchecked)
def unchecked(fact: Unchecked) -> Fault:
    place = f" {fact.place}" if fact.place else ""
    return Fault(
        f"No phylogeny or geography was at hand to check {fact.predictor} against{place}, and a "
        "Mantel test rejects far too often where both sides follow one.",
        "Name a tree, ANI or positions under `given` or `check`, or put latitude and longitude in "
        "the metadata.",
    )


@rule("tied-cut", "cautions", TiedCut)
def tied_cut(fact: TiedCut) -> Fault:
    return Fault(
        f"{fact.n_tied:,} of {fact.n_rows:,} {UNITS} lie exactly on a cut of {fact.column}, and the "
        "result depends on which class takes them.",
        "Say which, with `ties: high` or `ties: low`; or read `association`, which needs no cut.",
    )


@rule("shared-components", "blocks", SharedComponents)
def shared_components(fact: SharedComponents) -> Fault | None:
    if not fact.shared:
        return None
    if fact.covariate:
        return Fault(
            f"The covariate {fact.first} shares {listed(fact.shared, 5)} with {fact.second}, "
            "so controlling for it removes the quantity being studied, and can create a "
            "correlation.",
            "Leave it out of `given`.",
        )
    return Fault(
        f"{fact.first} and {fact.second} both contain {listed(fact.shared, 5)}, so they go "
        "together by construction.",
        fact.repair,
    )


@rule("predicted-phenotype", "cautions", Predicted)
def predicted_phenotype(fact: Predicted) -> Fault | None:
    if not fact.columns:
        return None
    return Fault(
        f"In {fact.dataset}, {listed(fact.columns, 5)} {'were' if fact.columns[1:] else 'was'} "
        "predicted, not measured, so the result may only reflect what the prediction was made "
        "from.",
        "Repeat it on measurements.",
    )


@rule("incomparable", "cautions", ArmPipelines)
def incomparable_arms(fact: ArmPipelines) -> Fault | None:
    if set(fact.cases) == set(fact.controls):
        return None
    return Fault(
        f"The cases' values come from {listed(fact.cases) or 'no declared pipeline'}, and the "
        f"controls' from {listed(fact.controls) or 'no declared pipeline'}, so the difference "
        "may be the pipelines'.",
        "Put both groups through one pipeline.",
    )


@rule("incomparable", "cautions", Stated)
def incomparable(stated: Stated) -> Fault | None:
    if len({reading.analysis for reading in stated.evidence}) < 2:
        return None
    for left, right in _compared(stated):
        for (a, first), (b, second) in product(
            _magnitudes(stated, left), _magnitudes(stated, right)
        ):
            if a.analysis != b.analysis and (difference := _difference(first, second)):
                return Fault(
                    f"The claim compares two magnitudes, but {difference}, so the gap may be "
                    "the pipelines'.",
                    f"Put {a.name} and {b.name} through one pipeline; if they were, give the "
                    "datasets the same `pipeline`.",
                )
    return None


def _compared(stated: Stated) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The two sides of every comparison, difference and ratio in the claim."""
    claim = stated.claim
    cited = [] if claim.retracted else re.findall(r"\{\{(.*?)\}\}", claim.text, flags=re.DOTALL)
    for code in (*filter(None, [claim.holds_if]), *claim.let.values(), *cited):
        try:
            nodes = list(ast.walk(parse(code)))
        except InputError:  # Braces in code or maths are no expression.
            continue
        for node in nodes:
            if isinstance(node, ast.Compare):
                yield from pairwise([node.left, *node.comparators])
            elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div):
                yield node.left, node.right


def _magnitudes(stated: Stated, side: ast.expr) -> Iterator[tuple[Reading, Magnitude]]:
    try:
        evaluation = stated.scope.evaluate(side)
    except InputError:
        return
    # Whether two results agree in sign does not depend on their sizes.
    for reading in () if isinstance(evaluation.value, bool) else evaluation.evidence:
        for fact in stated.scope.records[reading.analysis].lineage.facts:
            if isinstance(fact, Magnitude) and reading.path and covers(fact.about, reading.path):
                yield reading, fact


def _difference(first: Magnitude, second: Magnitude) -> str | None:
    for setting in sorted(first.settings.keys() & second.settings.keys()):
        if (one := first.settings[setting]) != (other := second.settings[setting]):
            return f"{setting} is {one} in one and {other} in the other"
    if first.pipelines and second.pipelines:
        same = set(first.pipelines) == set(second.pipelines)
        return (
            None
            if same
            else f"they come from {listed(first.pipelines)} and {listed(second.pipelines)}"
        )
    if (first.sources or second.sources) and set(first.sources).isdisjoint(second.sources):
        return "nothing shows that one pipeline made both"
    return None
