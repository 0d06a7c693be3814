"""From arrays of test results to the tables that a reader sees."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.methods.abundance.cells import Slot
from reaudit.methods.abundance.estimators import COLUMNS
from reaudit.methods.stats.inference import q_values


def feature_table(columns: np.ndarray, index: pd.Index, alpha: float) -> pd.DataFrame:
    """One row per test, with q-values over all of them and a call."""
    table = pd.DataFrame(columns.reshape(len(columns), -1).T, index, list(COLUMNS[: len(columns)]))
    table.insert(4, "q", q_values(table["p"].to_numpy()))
    equivalent = np.zeros(len(table), bool)
    if "p_equivalence" in table:
        table["q_equivalence"] = q_values(table.pop("p_equivalence").to_numpy())
        equivalent = table["q_equivalence"] < alpha
    significant = table["q"] < alpha
    calls = np.select(
        [significant & (table["effect"] > 0), significant, equivalent],
        ["up", "down", "equivalent"],
        "undecided",
    )
    table.insert(5, "call", pd.Series(calls, index).where(table["p"].notna()))
    return table


def counts(features: pd.DataFrame) -> dict[str, int | None]:
    """Tests and discoveries. Where nothing was tested, the discoveries are missing, not zero."""
    tests, calls = int(features["p"].notna().sum()), features["call"].value_counts()
    up, down, equivalent = (int(calls.get(call, 0)) for call in ("up", "down", "equivalent"))
    found = {"n_significant": up + down, "n_up": up, "n_down": down, "n_equivalent": equivalent}
    return {"n_tests": tests, **(found if tests else dict.fromkeys(found))}


def design_table(
    slots: Mapping[str, Sequence[Slot]], groups: pd.Index, studies: pd.Index
) -> pd.DataFrame:
    """Subjects per set of labels, group, study and arm, with why a cell was left out."""
    rows = [
        (
            labels,
            groups[slot.group],
            studies[slot.study],
            int(slot.design.case.sum()),
            int((~slot.design.case).sum()),
            slot.n_samples,
            not slot.excluded,
            slot.excluded,
        )
        for labels, some in slots.items()
        for slot in some
    ]
    index = ["strata", "group", "study"]
    columns = [*index, "n_cases", "n_controls", "n_samples", "used", "left_out"]
    return pd.DataFrame(rows, columns=columns).astype({"used": bool}).set_index(index)


def arm_sizes(data: Dataset, cases: pd.Series) -> pd.DataFrame:
    """Samples and subjects per study and arm."""
    arm = cases.map({True: "case", False: "control"})
    cells = data.subjects.groupby([data.studies.rename("study"), arm.rename("arm")])
    return cells.agg(n_samples="size", n_subjects="nunique")


def why_untestable(design: pd.DataFrame, min_subjects: int) -> str:
    """Explain a design table in which no cell could be used."""
    inside = " inside a group" if "group" in design.index.names else ""
    studies = design.groupby("study")[["n_cases", "n_controls"]].sum()
    if not (studies.min(axis=1) > 0).any():
        return (
            "No study holds both cases and controls, so a difference between them cannot be told "
            "from a difference between studies. Add controls from the cases' own studies."
        )
    best = design.iloc[design[["n_cases", "n_controls"]].min(axis=1).argmax()]
    if min(best["n_cases"], best["n_controls"]) < min_subjects:
        return (
            f"No study has {min_subjects} subjects in both arms{inside}; the best has "
            f"{best['n_cases']} cases and {best['n_controls']} controls. "
            "Add subjects, or lower `min_subjects`."
        )
    if (design["left_out"] == "the covariates determine the arm").any():
        return "The covariates determine the arm, so the effect cannot be told from theirs."
    return "No group keeps enough subjects in both arms under both sets of labels."


def group_counts(features: pd.DataFrame) -> pd.DataFrame:
    """`counts` for each group."""
    rows = {group: counts(part) for group, part in features.groupby("group")}
    return pd.DataFrame.from_dict(rows, orient="index").astype("Int64").rename_axis("group")


def against_truth(features: pd.DataFrame, planted: pd.Series) -> dict[str, float | None]:
    """Score the calls against planted effects. A wrong sign is false."""
    ids = features.index.get_level_values("feature")
    called = features["call"].map({"up": 1, "down": -1}).fillna(0).to_numpy()
    scores = score_calls(called, planted.reindex(ids).to_numpy())
    tested = features["p"].notna().any()
    return {
        name: value if tested or name == "n_planted" else None for name, value in scores.items()
    }


def score_calls(called: np.ndarray, planted: np.ndarray) -> dict[str, float]:
    """`called` holds 1, −1 or 0 for each test."""
    n_planted, n_true = int((planted != 0).sum()), int((called * planted > 0).sum())
    n_false = int((called != 0).sum()) - n_true
    return {
        "n_planted": n_planted,
        "n_true": n_true,
        "n_false": n_false,
        "fdp": n_false / max(n_true + n_false, 1),
        "power": n_true / n_planted if n_planted else np.nan,
    }
