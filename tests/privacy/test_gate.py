"""What is withheld, what stays, and what a claim makes of it."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reaudit.data.dataset import Dataset
from reaudit.results.privacy.gate import Gate
from reaudit.results.records import Lineage, Result
from reaudit.results.rounding import to_record
from tests.privacy.marked import MARKS, write_study


def people(levels, **more):
    """A dataset with a subject for each of `levels`."""
    ids = pd.Index([f"zqtube{i}" for i in range(len(levels))])
    table = pd.DataFrame(np.random.default_rng(0).random((len(ids), 6)), ids, [*"uvwxyz"])
    return Dataset(table, pd.DataFrame({"town": levels}, ids), name="d", **more)


def through(data, values, params=None, own_work=False, summary="", **parts):
    result, params = Result(values, Lineage(), summary, **parts), params or {"by": "town"}
    record = to_record("k", "key", params, result)
    return Gate([data], [params], own_work=own_work).published(record, result)


@given(st.lists(st.integers(1, 9), min_size=2, max_size=6), st.booleans(), st.booleans())
def test_a_level_is_published_exactly_where_five_hold_it(sizes, counted, own_work):
    names = [f"{'zq' if n < 5 else ''}town{i}" for i, n in enumerate(sizes)]
    data = people(np.repeat(names, sizes))
    table = pd.DataFrame({"mean": np.arange(len(sizes)) + 0.5}, pd.Index(names, name="group"))
    table = table.assign(n_subjects=sizes) if counted else table
    record = through(data, {"groups": table}, own_work=own_work, summary=f"See {names[0]}, first.")
    assert not MARKS.search(json.dumps(record.to_plain()))
    rows = record.rows("groups")
    assert len(rows) == len(sizes)
    if sum(sizes) >= 5:
        kept = {row["group"]: row["mean"] for row in rows if row["mean"] is not None}
        assert kept == {name: i + 0.5 for i, name in enumerate(names) if sizes[i] >= 5}
    assert bool(record.notes) == (min(sizes) < 5)


TOWNS = ["north"] * 6 + ["south"] * 6 + ["zqisle"]


def test_a_public_dataset_keeps_everything():
    values = {"towns": {"zqisle": {"n_subjects": 1, "mean": 2.5}}, "top": "zqtube3"}
    record = through(people(TOWNS, publish_samples=True), values)
    assert (record.values, record.notes) == (values, [])


def test_a_sentence_that_quotes_a_withheld_value_goes():
    values = {"part": {"n_cases": 2, "n_controls": 40, "effect": 3.14159}, "effect": 0.5}
    record = through(people(TOWNS), values, summary="The largest effect is 3.14.")
    assert record.values == {
        "part": {"n_cases": 2, "n_controls": 40, "effect": None},
        "effect": 0.5,
    }
    assert "3.14" not in record.summary
    assert through(people(TOWNS), values | {"effect": 3.14159}, summary="3.14").summary == "3.14"


def test_labels_that_are_also_the_products_words_or_numbers_stay():
    data = people(["no", "f", "2", *["north"] * 6])
    values = {"f": 1.5, "folds": {"1": {"score": 0.5}, "2": {"score": 0.7}}}
    record = through(data, values, summary="There is no effect in 2 folds.")
    assert (record.values, record.summary) == (values, "There is no effect in 2 folds.")
    assert (
        through(data, {}, {"where": {"town": ["north", 2, "no"]}}).params["where"]["town"][0]
        == "north"
    )
    assert {2, "no"}.isdisjoint(
        through(data, {}, {"where": {"town": [2, "no"]}}).params["where"]["town"]
    )


def test_a_rare_combination_of_common_levels():
    data = people(["north"] * 6 + ["south"] * 6)
    data.metadata["sex"] = ["woman", *["man"] * 5, *["woman"] * 6]
    table = data.table.groupby(data.metadata["town"] + " / " + data.metadata["sex"]).mean()
    record = through(data, {"groups": table}, {"by": ["town", "sex"]})
    assert list(record.values["groups"]) == ["north / man", "south / woman", "withheld-1"]
    assert record.values["groups"]["withheld-1"]["u"] is None


def test_a_common_combination_keeps_its_name_in_a_small_cell():
    data = people(["north"] * 12)
    data.metadata["sex"] = ["man", "woman"] * 6
    cells = pd.DataFrame({"n_subjects": [2]}, pd.Index(["north / man"], name="study"))
    record = through(data, {"cells": cells}, {"by": ["town", "sex"]})
    assert (record.values, record.notes) == ({"cells": {"north / man": {"n_subjects": 2}}}, [])


def test_a_labs_tables_of_features_and_folds_stay():
    data = people(TOWNS)
    values = {
        "features": data.table.describe().T,
        "long": data.table.median().rename_axis("feature").reset_index(name="median"),
        "folds": [0.61, 0.72, 0.58, 0.66, 0.7],
    }
    record = through(data, values, own_work=True)
    assert record.values == to_record("k", "", {}, Result(values, Lineage(), "")).values


def test_points_need_leave_and_lose_their_ids_and_order():
    data = people(TOWNS)
    points = {"map": data.table[["u", "v"]].assign(group=TOWNS)}
    assert not through(data, {}, points=points).points
    drawn = through(people(TOWNS, publish_points=True), {}, points=points).points["map"]
    assert drawn["u"] == pytest.approx(sorted(data.table["u"]), rel=1e-5)
    assert set(drawn["group"]) == {"north", "south", "withheld-1"}


def test_a_figures_small_groups_keep_their_place_but_not_their_statistics():
    boxes = [
        {"group": "north", "n_subjects": 6, "median": 1.0},
        {"group": "x", "n_subjects": 4, "median": 2.0},
    ]
    shown = through(people(TOWNS), {}, figures={"boxes": boxes}).figures["boxes"]
    assert shown == [boxes[0], boxes[1] | {"median": None}]


def test_a_stored_error_names_nobody():
    gate = Gate([people(TOWNS)], [{"covariates": ["town"]}])
    assert not MARKS.search(gate.message('"zqisle" has one subject, zqtube12_R1'))


def test_a_claim_on_what_is_withheld_is_unverified(lab):
    write_study(lab, 3)
    lab.finding(
        """
        analyses:
          towns: {kind: summary, data: people, value: score, by: town}
          charts: {kind: summary, data: people, value: score, by: record}
          one: {kind: summary, data: people, value: score, where: {id: zqtube000}}
        claims:
          low: {text: t, mode: descriptive, holds_if: max(towns.groups.median) < 100}
          named: {text: t, mode: descriptive, holds_if: "towns.groups['zq' 'town'].median > 0"}
          city: {text: t, mode: descriptive, holds_if: towns.groups.city.median < 100}
          sizes: {text: t, mode: descriptive, holds_if: min(towns.groups.n) >= 5}
        """
    )
    claims = lab.claims()
    statuses = [claims[name]["status"] for name in ("low", "named", "city", "sizes")]
    assert statuses == ["unverified", "unverified", "supported", "unsupported"]
    assert "publish_samples" in claims["low"]["reasons"][0]
    assert not MARKS.search(json.dumps(lab.results()["analyses"]))


@pytest.mark.parametrize(("mice", "per_cage"), [(8, 1), (6, 2)])
def test_a_small_study_is_published(lab, mice, per_cage):
    rows = [f"m{i}\t{i + 0.5}\t{'ab'[i // mice]}\tcage{i // per_cage}\n" for i in range(2 * mice)]
    lab.write("data/t.tsv", "id\tweight\tdiet\tcage\n" + "".join(rows))
    lab.write("findings/datasets.yml", "mice: {table: data/t.tsv, block: cage}")
    lab.finding(
        "analyses:\n  a: {kind: compare_groups, data: mice, value: weight, case: {diet: b}, control: {diet: a}}"
    )
    lab.cli("run")
    assert lab.values("a")["effect"] == mice
    assert lab.values("a")["groups"]["case"]["median"] == 1.5 * mice
    assert "withheld" not in lab.read("build/f/results.json")
