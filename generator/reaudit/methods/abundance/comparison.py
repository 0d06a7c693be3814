"""A design and its profiles, prepared once so that they can be tested inside any groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reaudit.methods.abundance.estimators import Estimator
from reaudit.methods.abundance.profiles import Profiles, Scaled
from reaudit.methods.abundance.settings import Settings
from reaudit.methods.abundance.size_factors import scaled
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import balanced
from reaudit.methods.design.units import codes


@dataclass(frozen=True)
class Comparison:
    """`table` is samples × features, with the design's samples at its `rows`."""

    design: Design
    table: np.ndarray
    features: pd.Index
    settings: Settings

    @property
    def samples(self) -> pd.Index:
        return self.design.samples

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles.of(self.table, self.design.rows)

    @property
    def levels(self) -> list[str]:
        """Those that are compared with the reference. A continuous outcome has one, named ""."""
        assert self.design.outcome is not None
        return list(self.design.outcome.levels[1:]) or [""]

    @cached_property
    def scaled(self) -> Scaled:
        if self.settings.tested_scale == "clr":
            return Scaled(self.profiles, np.zeros(len(self.design.rows)))
        return scaled(self.profiles, self.design, self.settings.seed)

    def scaled_inside(self, groups: np.ndarray) -> Scaled:
        """The scale when the arms are compared within groups, given as a code per sample."""
        if self.settings.tested_scale == "clr" or (groups == groups[0]).all():
            return self.scaled
        return scaled(self.profiles, self.stratified(groups), self.settings.seed)

    def stratified(self, groups: np.ndarray) -> Design:
        """The design with each group of each study as a study of its own."""
        return replace(self.design, study=codes(groups, self.design.study))

    def inside(self, members: np.ndarray) -> Design:
        """The design of some samples, whose visits may have to be matched anew."""
        if members.all():
            return self.design
        part = self.design.take(members)
        return balanced(part) if len(part.rows) else part

    def estimators(self, design: Design, table: Scaled) -> dict[int, Estimator]:
        """By position in `levels`, for those that a part of the design can test."""
        found = {}
        for level, contrast in enumerate(design.contrasts().values() if len(design.rows) else ()):
            if self.settings.min_subjects > 1:
                small = [study for study, why in self.unusable(contrast).items() if why]
                contrast = contrast.take(~np.isin(contrast.study, small))
            if len(contrast.rows) and contrast.model.estimable and contrast.model.df > 0:
                found[level] = Estimator(
                    table, contrast, self.design.places(contrast), self.settings
                )
        return found

    def unusable(self, design: Design) -> dict[int, str | None]:
        """For each study's code, why it says nothing of the outcome; None where it does."""
        assert design.outcome is not None
        reasons: dict[int, str | None] = {}
        for study in np.unique(design.study).tolist():
            own = design.study == study
            arm = design.outcome.arms[own] if design.outcome.levels else np.zeros(own.sum(), int)
            sizes = [len(np.unique(design.subject[own][arm == code])) for code in np.unique(arm)]
            if not design.used[own].any():
                lacking = "no controls" if arm[0] else "no cases"
                reasons[study] = (
                    lacking if design.outcome.form == "binary" else "one value of the outcome"
                )
            elif sorted(sizes)[-2:][0] < self.settings.min_subjects:
                reasons[study] = f"under {self.settings.min_subjects} subjects in an arm"
            else:
                reasons[study] = None
        return reasons
