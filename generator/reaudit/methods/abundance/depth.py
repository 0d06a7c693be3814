"""Give the arms the same depth, so that a feature is as easily seen in one as in the other.

A sample's depth is its reads, or else one over its smallest value, times its size factor: where other
features bloom, fewer reads are left for the rest. Depth is matched by taking reads away. Adjusting for
it as a covariate would not do, since it also carries the biology of the features being tested.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reaudit.methods.abundance.profiles import Profiles
from reaudit.methods.design.balance import matched_down
from reaudit.methods.design.design import Design
from reaudit.methods.design.units import group_means
from reaudit.methods.stats.inference import ratio

_RICH = 20  # with fewer features present, a sample's smallest value says little about its limit
# Standard errors between the arms' depths, from which on they are matched. A limit that is not
# counted is an estimate, which the affected features themselves move a little.
_UNEQUAL, _UNEQUAL_IF_ESTIMATED = 1.5, 2.5


@dataclass(frozen=True)
class Depth:
    """Per sample, the least value that it could show. In `counted` samples, that is one read."""

    limits: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(cls, profiles: Profiles) -> Self | None:
        """None where no feature can have been missed for want of depth."""
        n, sample, values = profiles.n_samples, profiles.sample, profiles.values
        if profiles.binary or len(values) == n * profiles.n_features:
            return None
        if (values[:1000] % 1 == 0).all() and (values % 1 == 0).all():
            return cls(np.ones(n), np.ones(n, bool))
        smallest = np.full(n, np.inf)
        np.minimum.at(smallest, sample, values)
        if (poor := np.bincount(sample, minlength=n) < _RICH).all():
            return None
        usual = np.median(smallest[~poor] / profiles.totals[~poor]) * profiles.totals
        limits = np.where(poor & (usual > 0), np.minimum(smallest, usual), smallest)
        # Proportions that were made from counts are multiples of their smallest.
        reads = values / limits[sample]
        low = reads < 50
        broken = np.bincount(sample[low], np.abs(reads[low] - reads[low].round()) > 0.05, n)
        return cls(limits, (broken == 0) & (np.bincount(sample[low], minlength=n) >= 5))

    def among(self, profiles: Profiles, reference: np.ndarray) -> Self:
        """With the limits that are not counted taken from unaffected features alone.

        Otherwise a rare feature that truly falls would pass for a deeper library.
        """
        if self.counted.all():
            return self
        own, smallest = profiles.take(np.flatnonzero(reference)), np.full(len(self.limits), np.inf)
        np.minimum.at(smallest, own.sample, own.values)
        rich = np.bincount(own.sample, minlength=len(smallest)) >= _RICH / 2
        return replace(self, limits=np.where(rich & ~self.counted, smallest, self.limits))

    def differs(self, design: Design, offsets: np.ndarray) -> bool:
        """Whether depth goes with the outcome."""
        depth = offsets - np.log(self.limits)
        enough = _UNEQUAL if self.counted.mean() > 0.5 else _UNEQUAL_IF_ESTIMATED
        for contrast in design.contrasts().values():
            fit = contrast.model.fit(contrast.unit_values(depth[design.places(contrast)]))
            if ratio(np.abs(fit.effect), fit.se + 1e-9)[0] > enough:
                return True
        return False

    def shares_kept(self, design: Design, offsets: np.ndarray) -> np.ndarray:
        """The share of its depth that each sample keeps, if every study's arms are to match."""
        assert design.outcome is not None
        arms, kept = design.outcome.arms, np.ones(len(offsets))
        if design.phase is not None:
            arms = 2 * arms + design.phase
        depth = _adjusted(offsets - np.log(self.limits), arms, design)
        for study in np.unique(design.study):
            own = np.flatnonzero((design.study == study) & design.used)
            kept[own] = np.exp(matched_down(depth[own], arms[own], own) - depth[own])
        return kept

    def thinned(self, profiles: Profiles, kept: np.ndarray, seed: int) -> Profiles:
        """Draw reads away from counts, and raise the limit of other samples. The scale is kept."""
        values = profiles.values.copy()
        places = np.flatnonzero(((kept < 1) | ~self.counted)[profiles.sample])
        sample = profiles.sample[places]
        reads = values[places] / self.limits[sample]
        counted, share = self.counted[sample], kept[sample]
        # The value that set a limit goes too, in every sample, or only one arm would lose it.
        left = np.where(reads * share < 1 + 1e-9, 0, reads)
        drawn = np.random.default_rng(seed).binomial(
            reads[counted].round().astype(int), share[counted]
        )
        left[counted] = drawn / share[counted]
        values[places] = left * self.limits[sample]
        return profiles.with_values(values)


def _adjusted(depth: np.ndarray, arms: np.ndarray, design: Design) -> np.ndarray:
    """Depth without what strata and covariates explain, since the test compares within those."""
    stratum, indicators = design.units.stratum[design.units.of_sample], np.eye(arms.max() + 1)[arms]
    columns = np.column_stack([depth, indicators, design.covariates]).T
    centred = np.array([own - group_means(own, stratum)[stratum] for own in columns]).T
    slopes = np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=1e-9)[0]
    return centred[:, 0] - centred[:, 1:] @ slopes + slopes[arms]
