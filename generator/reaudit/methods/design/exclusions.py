"""From a dataset to its design: which samples count, and why the others do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, column
from reaudit.errors import AnalysisError, InputError, under
from reaudit.methods.design import units
from reaudit.methods.design.balance import surplus
from reaudit.methods.design.covariates import coded, is_factor
from reaudit.methods.design.design import Design
from reaudit.methods.design.outcome import Outcome, either
from reaudit.methods.design.units import codes, varies

OTHER_STUDY = "subject also in another study (if ids are reused, add the study column to `subject`)"
SURPLUS_VISIT = "surplus visit (the arms are given the same numbers of visits)"
SURPLUS_MEMBER = "surplus member of a block (the arms are given blocks of the same sizes)"
_VISIT_TOLERANCE, _MEMBER_TOLERANCE = 1.25, 1.5
# With fewer clusters, p-values cannot be small enough for their sizes to matter.
_MANY_CLUSTERS = 20


def design_of(
    data: Dataset,
    outcome: Outcome | None = None,
    covariates: str | Sequence[str] = (),
    change: Mapping[str, Selector] | None = None,
    lacking: Mapping[str, np.ndarray] | None = None,
) -> Design:
    """The design of an aligned dataset. Every method applies these exclusions, in this order.

    Args:
        data: From `align`.
        outcome: From `outcome_of`. With none, each block or else each subject is a unit.
        covariates: Columns to adjust for.
        change: The selectors `from` and `to`. Each subject's change between them is compared.
        lacking: By reason, masks of the samples that the method itself cannot use.
    """
    kept = _Kept(np.arange(len(data.table)), dict(data.left_out))
    names = list(dict.fromkeys([covariates] if isinstance(covariates, str) else covariates))
    with under("covariates"):
        described = data.described(names)
        columns = {name: column(described, name) for name in names}
        factors = {name: is_factor(values, data) for name, values in columns.items()}
    phase = None if change is None else _phase(data, change)
    subject = pd.factorize(data.subjects, sort=True)[0]
    study, studies = pd.factorize(data.studies, sort=True)
    block = pd.factorize(data.blocks, sort=True)[0] if data.block else None

    if outcome is not None:
        kept.drop(np.isnan(outcome.values), outcome.missing)
    if phase is not None:
        kept.drop(np.isnan(phase), "neither `from` nor `to`")
    for reason, mask in (lacking or {}).items():
        kept.drop(np.asarray(mask), reason)
    for name, values in columns.items():
        kept.drop(values.isna().to_numpy(), f"no {name}")
    if block is not None:
        kept.drop(block < 0, "no block")
    kept.drop(study != kept.main(study, subject), OTHER_STUDY)
    if phase is not None:
        if outcome is not None and outcome.levels:
            kept.drop(kept.varying(outcome.values, subject), "subject in several arms")
        kept.drop(~kept.varying(phase, subject), "subject not sampled at both times")
    crossed = False
    if block is not None:
        block, home = codes(study, block), kept.main(codes(study, block), subject)
        # A subject that is compared with itself needs all its samples, wherever they were processed.
        compared = np.full(len(subject), phase is not None)
        if outcome is not None and phase is None:
            compared = kept.varying(outcome.values, subject)
        kept.drop((block != home) & ~compared, "subject also in another block")
        crossed = phase is None and bool((block != home)[kept.rows].any())
        block = home
    if not len(kept.rows):
        reasons = "; ".join(f"{reason}: {count}" for reason, count in kept.left_out.items())
        raise AnalysisError(f"no sample is left ({reasons})")

    if crossed:
        name = " / ".join(data.block)
        columns[name], factors[name] = data.blocks, True
    with under("covariates"):
        parts = {name: coded(v.iloc[kept.rows], factors[name]) for name, v in columns.items()}
    if outcome is not None and phase is not None and not outcome.levels:
        means = units.group_means(outcome.values[kept.rows], subject[kept.rows])
        outcome = replace(outcome, values=means.take(subject, mode="clip"))
    rows = kept.rows
    design = Design(
        source=data,
        rows=rows,
        subject=subject[rows],
        block=None if block is None else block[rows],
        study=study[rows],
        studies=studies.rename("study"),
        outcome=outcome and outcome.take(rows),
        covariates=np.hstack([np.empty((len(rows), 0)), *(part for part, _ in parts.values())]),
        coding={name: words for name, (_, words) in parts.items()},
        phase=None if phase is None else phase[rows].astype(int),
        left_out=kept.left_out,
    )
    return balanced(design)


def balanced(design: Design) -> Design:
    """Drop visits, and members of clusters, whose numbers go with the outcome."""
    if design.outcome is None:
        return design
    unit, layout = design.units.of_sample, design.units.layout[design.units.of_sample]
    phase = np.zeros(len(unit), int) if design.phase is None else design.phase
    extra = surplus(
        np.arange(len(unit)),
        codes(design.subject, unit, phase),
        design.outcome.arms,
        codes(design.study, layout == units.PAIRED, phase),
        _VISIT_TOLERANCE,
    )
    design = without(design, extra, SURPLUS_VISIT)
    if (design.units.layout == units.CLUSTERED).sum() < _MANY_CLUSTERS:
        return design
    assert design.outcome is not None
    unit = design.units.of_sample
    stratum = design.units.stratum[unit]
    extra = surplus(design.subject, unit, design.outcome.arms, stratum, _MEMBER_TOLERANCE)
    return without(design, extra, SURPLUS_MEMBER)


def without(design: Design, dropped: np.ndarray, reason: str) -> Design:
    """Leave out some more samples, and count them under `reason`."""
    if not dropped.any():
        return design
    rest = design.take(~dropped)
    count = design.left_out.get(reason, 0) + len(design.rows) - len(rest.rows)
    return replace(rest, left_out={**design.left_out, reason: count})


@dataclass
class _Kept:
    """The positions still kept. Arguments and results have an entry for every sample."""

    rows: np.ndarray
    left_out: dict[str, int]

    def drop(self, mask: np.ndarray, reason: str) -> None:
        if count := int(mask[self.rows].sum()):
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.rows = self.rows[~mask[self.rows]]

    def varying(self, values: np.ndarray, subject: np.ndarray) -> np.ndarray:
        found = np.zeros(len(values), bool)
        found[self.rows] = varies(values[self.rows], subject[self.rows])
        return found

    def main(self, labels: np.ndarray, subject: np.ndarray) -> np.ndarray:
        """The label that most of each subject's kept samples have; of equals, the first."""
        own, people = labels[self.rows], subject[self.rows]
        pairs = codes(people, own)
        order = np.lexsort((own, -np.bincount(pairs)[pairs], people))
        best = order[np.unique(people[order], return_index=True)[1]]
        main = np.zeros(subject.max() + 1, int)
        main[people[best]] = own[best]
        return main[subject]


def _phase(data: Dataset, change: Mapping[str, Selector]) -> np.ndarray:
    with under("change"):
        if set(change) != {"from", "to"}:
            raise InputError("`change` takes two selectors, `from` and `to`")
        if not data.subject:
            raise InputError("a change is taken within each subject, so `subject` must be declared")
        return either(data, ("from", "to"), (change["from"], change["to"]))
