"""Refit groups on data from which the outcome's effect has been taken out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reaudit.errors import AnalysisError
from reaudit.methods.abundance.carriers import compare_carriers
from reaudit.methods.abundance.comparison import Comparison
from reaudit.methods.abundance.reference import size_factors
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.stats.inference import q_values, ratio, two_sided_p
from reaudit.methods.stats.transforms import nonzero_logs, proportions

_ALPHA = 0.05
_ROUNDS = 2


@dataclass(frozen=True)
class Blinding:
    """The clustered table, seen from the samples that are compared."""

    comparison: Comparison
    grouping: Grouping

    def blind(self) -> np.ndarray:
        """Groups with the whole difference between the arms removed.

        This removes too much when cases simply favour one ecotype.
        """
        carriers = compare_carriers(self.comparison.informative(), self._logs)
        return self._refit(carriers.effect, ~_shown(carriers.presence))

    def corrected(self) -> np.ndarray:
        """Groups with only those effects removed that show inside the groups themselves.

        With no such effect they are the declared groups. Each round sees effects that the groups
        of the round before had absorbed.
        """
        codes = self.grouping.codes
        for _ in range(_ROUNDS):
            carriers = compare_carriers(self.comparison.informative(codes[self._rows]), self._logs)
            shown, kept = _shown(ratio(carriers.effect, carriers.se)), ~_shown(carriers.presence)
            if kept.all() and not shown.any():
                break
            codes = self._refit(carriers.effect * shown, kept)
        return codes

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.grouping.labels.index.get_indexer(self.comparison.samples)

    @cached_property
    def _logs(self) -> np.ndarray:
        comparison = self.comparison
        shares = proportions(self.grouping.values[self._rows])
        if shares.shape == comparison.shares.shape and np.allclose(
            shares, comparison.shares, atol=0
        ):
            return comparison.logs
        factors = size_factors(shares, comparison.study, comparison.case, comparison.informative())[
            0
        ]
        return nonzero_logs(shares / factors[:, None])

    def _refit(self, effect: np.ndarray, kept: np.ndarray) -> np.ndarray:
        if kept.sum() < 2:
            raise AnalysisError("nearly every feature's presence differs, so no blind groups exist")
        values = self.grouping.values.copy()
        values[self._rows[self.comparison.case]] /= np.exp(effect)
        return self.grouping.refit(values, kept)


def _shown(z: np.ndarray) -> np.ndarray:
    return q_values(two_sided_p(z)) < _ALPHA
