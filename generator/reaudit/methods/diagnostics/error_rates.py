"""Measure each design's false discovery rate and power, on a lab's own samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError, InputError, require_choice
from reaudit.methods.abundance.comparison import Comparison
from reaudit.methods.abundance.differential import DifferentialAbundance
from reaudit.methods.abundance.estimators import EFFECT, P
from reaudit.methods.abundance.strata import STRATA, Designs, Tested
from reaudit.methods.abundance.tables import score_calls
from reaudit.methods.clustering.agreement import matching
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.diagnostics import refits
from reaudit.methods.diagnostics.planting import SCENARIOS, Scenario, plant
from reaudit.methods.stats.inference import interval, q_values
from reaudit.readers.names import match_features

_CASE_SHARE = (0.25, 0.75)


@dataclass(frozen=True)
class Calibration:
    """The result of `calibration`.

    Attributes:
        designs: Per design: `fdr` and `power` with 95% intervals, the mean number of discoveries,
            and `n_tested`, the repeats in which it could test anything.
        causes: The same for the default test without groups ("none"), and with one thing changed:
            groups clustered from the planted data, studies ignored, samples as units, groups
            fixed before planting (which only shrinks the sample), or the CLR scale.
        n_subjects: The subjects that effects were planted among.
        failures: Repeats whose refits failed, by reason.
    """

    designs: pd.DataFrame
    causes: pd.DataFrame
    n_subjects: int
    failures: Mapping[str, int]


@dataclass(frozen=True)
class Experiment:
    """Samples to plant effects in, with their `ecotype` codes before any planting."""

    base: Comparison
    ecotype: np.ndarray
    clustering: Clustering | None
    case_share: np.ndarray
    scenario: Scenario
    fold: float
    affected: float

    def draw(self, seed: int) -> "Trial":
        base, rng = self.base, np.random.default_rng(seed)
        planted = plant(
            base.shares, base.subject, base.study, self.ecotype, self.case_share,
            self.scenario, self.fold, self.affected, rng,
        )  # fmt: skip
        settings = replace(base.settings, seed=seed)
        comparison = replace(base, shares=planted.shares, case=planted.case, settings=settings)
        labels = self.clustering.fit(planted.shares).labels if self.clustering else self.ecotype
        table = pd.DataFrame(planted.shares, base.samples, base.features)
        grouping = Grouping(pd.Series(labels, base.samples), table, self.clustering)
        before = matching(self.ecotype, grouping.codes)
        truth = np.tile(planted.effect, (len(grouping.names), 1))
        if planted.ecotype is not None:
            truth[np.arange(len(truth)) != before[planted.ecotype]] = 0
        codes = np.where(before < len(truth), before, -1)[self.ecotype]
        overall = None if self.scenario.favoured else planted.effect
        return Trial(Designs(comparison, grouping), codes, truth, overall)


@dataclass(frozen=True)
class Trial:
    """One planted dataset. `unplanted` codes the groups as they were before the effects.

    `truth` is by group and feature, and `overall` by feature. Where cases favour an ecotype, every
    feature truly differs overall, so there is no truth to score a test without groups against.
    """

    designs: Designs
    unplanted: np.ndarray
    truth: np.ndarray
    overall: np.ndarray | None

    def score(self, tested: Tested, truth: np.ndarray | None = None) -> tuple[float, float, float]:
        """The false discovery proportion, the power, and the number of discoveries."""
        p = tested.columns[P].ravel()
        if np.isnan(p).all():
            return np.nan, np.nan, np.nan
        significant = q_values(p) < self.designs.comparison.settings.alpha
        called = np.where(significant, np.sign(tested.columns[EFFECT].ravel()), 0)
        scores = score_calls(called, (self.truth if truth is None else truth).ravel())
        return scores["fdp"], scores["power"], significant.sum()

    def ungrouped(self, comparison: Comparison) -> tuple[float, float, float]:
        if self.overall is None:
            return np.nan, np.nan, np.nan
        whole = Grouping(pd.Series("all", comparison.samples))
        return self.score(Designs(comparison, whole).as_given, self.overall)

    def by_design(self, strata: Sequence[str]) -> dict[str, tuple[float, float, float]]:
        """The scores of the designs in `strata`, of no groups, and of common practice."""
        comparison = self.designs.comparison
        pooled = comparison.pooled()
        scores = {
            "no_groups": self.ungrouped(comparison),
            "naive_no_groups": self.ungrouped(pooled),
        }
        if strata:
            scores |= {name: self.score(getattr(self.designs, name)) for name in strata}
            scores["naive"] = self.score(Designs(pooled, self.designs.grouping).as_given)
        return scores


def calibration(
    of: DifferentialAbundance,
    *,
    scenario: str = "fold_changes",
    samples: str = "controls",
    fold: float = 10,
    affected: float = 0.2,
    repeats: int = 50,
    seed: int = 0,
) -> Calibration:
    """Make up a disease in real samples, and rerun the whole pipeline under each design.

    Args:
        of: A differential abundance result, whose samples, settings and clustering are used.
        scenario: What the disease does: a key of `reaudit.methods.diagnostics.planting.SCENARIOS`.
        samples: "controls", of whom each study's real share (held between 1/4 and 3/4) become
            cases; or "all", which keeps the real sizes and treats the real disease as noise.
        fold: The fold change in affected features; three in four rise.
        affected: The share of features affected, drawn from those in a fifth of the samples.
        repeats: Planted datasets.
        seed: Seeds them.
    """
    require_choice("scenario", scenario, SCENARIOS)
    require_choice("samples", samples, ("controls", "all"))
    if SCENARIOS[scenario].needs_groups and of.grouping is None:
        raise InputError(f"{scenario} needs `of` to have `within`", key=("scenario",))
    real = of.comparison
    people = pd.DataFrame({"study": real.study, "case": real.case}).groupby(real.subject).first()
    share = people.groupby("study")["case"].mean().to_numpy()
    base = real if samples == "all" else real.take(np.flatnonzero(~real.case))
    if len(base.samples) < 4:
        raise AnalysisError(f"{len(base.samples)} samples are too few to plant effects in")
    clustering, ecotype, strata = _groups(of, base)
    share = share if samples == "all" else share.clip(*_CASE_SHARE)
    experiment = Experiment(base, ecotype, clustering, share, SCENARIOS[scenario], fold, affected)
    trials, failures = refits.attempts(
        partial(_trial, experiment, strata), refits.new_seeds(seed, repeats), "planted datasets"
    )
    if not (done := [trial for trial in trials if trial]):
        raise AnalysisError(f"every repeat failed: {next(iter(failures))}")
    designs, causes = (error_rates([trial[part] for trial in done]) for part in range(2))
    return Calibration(
        designs.rename_axis("design"),
        causes.rename_axis("cause"),
        int(base.subject.max()) + 1,
        failures,
    )


def error_rates(trials: Sequence[Mapping[str, tuple[float, float, float]]]) -> pd.DataFrame:
    """Per name, the mean false discovery proportion and power over trials, with intervals."""
    rows = {}
    for name in trials[0]:
        fdp, power, found = np.array([trial[name] for trial in trials], dtype=float).T
        rows[name] = {
            **_rate("fdr", fdp),
            **_rate("power", power),
            "discoveries": float(refits.mean_known(found)),
            "n_tested": int((~np.isnan(found)).sum()),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _rate(name: str, values: np.ndarray) -> dict[str, float]:
    """A t interval, widened by a 0 and a 1 so that no events does not give no width."""
    mean = low = high = np.nan
    if len(values := values[~np.isnan(values)]):
        padded = np.r_[values, 0, 1]
        se = padded.std(ddof=1) / np.sqrt(len(padded))
        mean, low, high = map(float, (values.mean(), *interval(padded.mean(), se, len(padded) - 1)))
    return {
        name: mean,
        f"{name}_low": np.clip(low, 0, mean),
        f"{name}_high": np.clip(high, mean, 1),
    }


def _groups(
    of: DifferentialAbundance, base: Comparison
) -> tuple[Clustering | None, np.ndarray, Sequence[str]]:
    """How to cluster a planted table, the groups before planting, and the designs that apply."""
    grouping = of.grouping
    if grouping is None:
        return None, np.zeros(len(base.case), int), ()
    if grouping.table is None:
        return None, pd.factorize(grouping.labels[base.samples], sort=True)[0], ("as_given",)
    if not match_features(base.features, grouping.table.columns):
        raise InputError(
            "effects can be planted only where the groups come from the tested table", key=("of",)
        )
    assert grouping.clustering is not None
    return grouping.clustering, grouping.clustering.fit(base.shares).labels, STRATA


def _trial(
    experiment: Experiment, strata: Sequence[str], seed: int
) -> tuple[dict[str, tuple[float, float, float]], ...]:
    trial = experiment.draw(seed)
    comparison, designs = trial.designs.comparison, trial.by_design(strata)
    pooled = comparison.pooled()
    causes = {
        "none": designs["no_groups"],
        "study_structure": trial.ungrouped(
            replace(comparison, study=pooled.study, studies=pooled.studies)
        ),
        "repeated_subjects": trial.ungrouped(replace(comparison, subject=pooled.subject)),
        "clr": trial.ungrouped(
            replace(comparison, settings=replace(comparison.settings, scale="clr"))
        ),
    }
    if strata:
        causes |= {
            "clustering": designs["as_given"],
            "group_size": trial.score(trial.designs.inside(trial.unplanted)),
        }
    return designs, causes
