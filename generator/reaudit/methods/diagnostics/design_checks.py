"""Look in the metadata for what a comparison has not been told."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.utils.extmath import randomized_svd

from reaudit.data.dataset import Dataset
from reaudit.methods.stats.inference import two_sided_p
from reaudit.methods.stats.transforms import clr, proportions

_ID = r"(?:[ _.-]?(?:id|name|code|number|no))?"
_SUBJECT = re.compile(
    rf"(?:host[ _.-]?)?(?:subject|subj|patient|participant|"
    rf"donor|individual|person|mouse|animal|volunteer){_ID}|pid|host[ _.-]?id",
    re.I,
)
_STUDY = re.compile(
    rf"(?:seq(?:uencing)?[ _.-]?|study[ _.-]?)?(?:study|cohort|batch|dataset"
    rf"|project|bioproject|cent(?:er|re)|site|hospital){_ID}",
    re.I,
)
_OUTCOME = re.compile(
    r"disease|diagnos|condition|phenotype|^dx$|^(?:status|group|class|label|case|arm)$", re.I
)
_CONTROL = re.compile(r"controls?|ctrl|healthy?|normal|non[ _-]?ibd", re.I)
_MAIN_STUDY, _RARE = 0.25, 0.001


def undeclared(data: Dataset, used: Collection[str]) -> Iterator[tuple[str, str, int]]:
    """("subject" or "study", column, its levels), for columns that look like an undeclared one."""
    for role, pattern, declared in (
        ("subject", _SUBJECT, data.subject),
        ("study", _STUDY, data.study),
    ):
        for name in () if declared else data.metadata.columns:
            if name not in used and pattern.fullmatch(str(name)):
                values = data.metadata[name].dropna()
                most = len(values) - 1 if role == "subject" else len(values) / 4
                if 1 < (levels := values.nunique()) <= most:
                    yield role, name, levels


def separating(
    data: Dataset, case: pd.Series, used: Collection[str]
) -> Iterator[tuple[str, str, float]]:
    """(column, study, separation) for each column's worst study among those with real weight.

    Separation is the total variation distance between the arms, or for numbers the Kolmogorov
    distance: 0 where they are alike, and 1 where they do not overlap. A column that restates the
    outcome is passed over, as is one that chance could explain.
    """
    first = ~data.subjects.duplicated()
    metadata, case, study = data.metadata[first], case[first], data.studies[first]
    counts = case.groupby(study).agg(["sum", "size"])
    weight = counts["sum"] * (1 - counts["sum"] / counts["size"])
    main = {
        name: (study == name).to_numpy()
        for name in weight.index[(weight > 0) & (weight >= _MAIN_STUDY * weight.sum())]
    }
    main = main or {"all studies": np.ones(len(case), bool)}
    for name, values in metadata.dropna(axis=1, how="all").items():
        restates = _OUTCOME.search(str(name)) or any(
            _CONTROL.fullmatch(str(v)) for v in values.dropna().unique()[:20]
        )
        if name not in used and not restates:
            found = {
                where: _separation(values[rows], case[rows].to_numpy())
                for where, rows in main.items()
            }
            if found[worst := max(found, key=found.__getitem__)]:
                yield str(name), worst, found[worst]


def _separation(values: pd.Series, case: np.ndarray) -> float:
    known = values.notna().to_numpy()
    if case.all() or not case.any() or min(known[case].mean(), known[~case].mean()) < 0.8:
        return 0.0
    values, case = values[known], case[known]
    numbers = pd.to_numeric(values, errors="coerce")
    numeric = numbers.notna().all() and numbers.nunique() > 10
    codes, levels = pd.factorize(numbers if numeric else values, sort=True)
    if not numeric and len(levels) > len(values) / 5:
        return 0.0
    cases, controls = (
        np.bincount(codes[arm], minlength=len(levels)) / arm.sum() for arm in (case, ~case)
    )
    size = case.sum() * (~case).sum() / len(case)
    if numeric:
        distance = np.abs(np.cumsum(cases - controls)).max()
        p = 2 * np.exp(-2 * size * distance**2)
    else:
        distance = np.abs(cases - controls).sum() / 2
        # The best two-way split of the levels, paying for every split that there is.
        side = np.isin(codes, np.flatnonzero(cases > controls)).mean()
        p = two_sided_p(distance * np.sqrt(size / max(side * (1 - side), 1e-9))) * 2.0 ** min(
            len(levels) - 2, 500
        )
    return float(distance) if p < _RARE else 0.0


def predictability(data: Dataset, labels: pd.Series) -> float:
    """Cohen's kappa of labels predicted from the features, for subjects that were held out."""
    labels = labels[labels.map(data.subjects.groupby(labels).nunique()) >= 5]
    subjects = data.subjects[labels.index]
    if labels.nunique() < 2 or subjects.nunique() < 20:
        return 0.0
    values = data.table.loc[labels.index].to_numpy(dtype=float)
    count = min(10, values.shape[1] - 1, subjects.nunique() // 8)
    # Clustering works on log-ratios or on the dominant features, so both views are offered.
    views = [view - view.mean(axis=0) for view in (clr(values), np.sqrt(proportions(values)))]
    scores = np.hstack([randomized_svd(view, count, random_state=0)[0] for view in views])
    codes = pd.factorize(labels, sort=True)[0]
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)
    return float(
        cohen_kappa_score(
            codes, cross_val_predict(model, scores, codes, groups=subjects, cv=GroupKFold(5))
        )
    )
