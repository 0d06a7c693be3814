"""The kind `ecotypes`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from reaudit import methods
from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, OnData, Upstream, left_out, lineage_of
from reaudit.kinds.base.parameters import AnalysisName, DatasetName, Seed, Several
from reaudit.results.facts.reliability import GroupsReseeded
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    from reaudit.methods.clustering.grouping import Grouping


def whole_range(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    if given.keys() != {"min", "max"} or not all(
        type(n) is int and n < 1000 for n in given.values()
    ):
        raise InputError("a range of k is written {min: 2, max: 6}")
    return list(range(given["min"], given["max"] + 1))


def about_group(group: str = "*") -> list[tuple[str, str]]:
    """The values that describe one group, or any."""
    return [(table, group) for table in ("groups", "sizes", "markers", "studies")]


class EcotypesName(AnalysisName):
    kinds = ("ecotypes",)


class Ecotypes(OnData):
    """Cluster samples into ecotypes, and report how far methods and seeds agree on them."""

    method: Literal["lda", "gmm", "kmeans", "consensus"] = Field(
        "lda", description="`consensus` is the majority vote of the other three."
    )
    k: Annotated[Several[Annotated[int, Field(ge=1, le=50)]], BeforeValidator(whole_range)] = Field(
        min_length=1,
        description="The number of groups, or candidates to choose from: a list, or `{min:, max:}`.",
    )
    names: dict[str, str] = Field({}, description="Group names, each tied to a marker feature.")
    project: DatasetName | None = Field(None, description="A dataset to assign to these groups.")
    starts: int = Field(10, ge=1, le=1000, description="Random starts, of which the best is kept.")
    components: int = Field(10, ge=1, description="Principal components, for `gmm` and `kmeans`.")
    seed: Seed = 0

    results: ClassVar = {
        "k": "The number of groups; 1 means that no clusters were found.",
        "sizes": "Samples per group.",
        "groups": "Per group: `n_samples`, `n_subjects` and its leading `marker`.",
        "studies": "Per group and study: `n_samples`, `n_subjects`.",
        "markers": "Per group and feature: the mean proportion `inside` and `outside`, and `rank`.",
        "agreement": "Per other method: `ari` and the matched `share`, each with its chance level.",
        "seed_ari": "The mean adjusted Rand index against three other seeds; chance is 0.",
        "k_choice": "Per candidate k: `strength`, `valley`, `passes`.",
        "projection": "`sizes`, `n_matched` features, and their `matched_share` of abundance.",
        "labels": "Each sample's `group`, only where the dataset has `publish_samples`.",
        "left_out": "Dropped samples, by reason.",
    }

    def run(self, inputs: Inputs) -> Result:
        from reaudit.methods.clustering.membership import membership

        whole = self.dataset(inputs)
        found = methods.ecotypes(
            whole.table,
            whole.metadata,
            subject=whole.subject,
            **self.model_dump(exclude={"data", "where", "project"}),
        )
        data = whole.only(found.labels.index)
        cells = data.subjects.groupby([found.labels, data.studies.rename("study")])
        values = {
            "k": found.k,
            "sizes": found.sizes.to_dict(),
            "groups": found.groups,
            "studies": cells.agg(n_samples="size", n_subjects="nunique"),
            "markers": found.markers,
            "agreement": found.agreement,
            "seed_ari": found.seed_ari,
            "left_out": left_out(whole.left_out, found.left_out),
        }
        if found.k_choice is not None:
            values["k_choice"] = found.k_choice
        if data.publish_samples:
            values["labels"] = found.labels.rename_axis("sample").to_frame()
        others = [inputs.datasets[self.project]] if self.project else []
        for other in others:
            projection = found.project(other.table, {**data.aliases, **other.aliases})
            values["projection"] = {
                "sizes": projection.labels.value_counts()
                .reindex(found.sizes.index, fill_value=0)
                .to_dict(),
                "n_matched": projection.n_matched,
                "matched_share": projection.matched_share,
            }
        summary = (
            f"{len(data.table):,} samples fall into {found.k} groups. Fits from other seeds agree "
            f"at an adjusted Rand index of {found.seed_ari:.2f}, where chance is 0."
            if found.k > 1
            else f"No clusters: the {len(data.table):,} samples stay in one group."
        )
        assert found.grouping.clustering is not None
        private = {"labels": found.labels.to_dict(), "k": found.grouping.clustering.k}
        lineage = lineage_of(
            data,
            *others,
            facts=[GroupsReseeded(about=about_group(), ari=found.seed_ari)],
            tags={"share": "score"},
            membership=membership(found.grouping),
        )
        return Result(values, lineage, summary, private=private)

    @staticmethod
    def chart(record: Record) -> Any:
        import altair as alt

        from reaudit.kinds.base import charts

        markers = sorted(record.rows("markers"), key=lambda row: row["rank"])
        panels = []
        for group, size in record.values["sizes"].items():
            rows = [
                r | {"name": charts.short(r["feature"])} for r in markers if r["group"] == group
            ][:5]
            last = group == list(record.values["sizes"])[-1]
            axis = alt.Axis(
                format="%", title="Mean abundance (tick: in all other samples)" if last else None
            )
            base = charts.chart(rows).encode(
                y=alt.Y("name:N", title=None, sort=[r["name"] for r in rows])
            )
            inside = base.mark_bar(color=charts.SOUND).encode(
                x=alt.X("inside:Q", axis=axis), tooltip=["feature:N", "inside:Q", "outside:Q"]
            )
            outside = base.mark_tick(color=charts.NAIVE, thickness=3, opacity=1).encode(
                x=alt.X("outside:Q", axis=axis)
            )
            title = alt.Title(f"{group} ({size:,} samples)", fontSize=12)
            panels.append(
                (inside + outside if record.values["k"] > 1 else inside).properties(
                    title=title, height=alt.Step(16)
                )
            )
        return alt.vconcat(*panels, spacing=10, title="What marks each ecotype").resolve_scale(
            x="shared"
        )


def grouping_of(upstream: Upstream, inputs: Inputs) -> Grouping:
    """The groups of an `ecotypes` analysis, ready to test inside or to refit."""
    import pandas as pd

    from reaudit.methods.clustering.clustering import Clustering
    from reaudit.methods.clustering.grouping import Grouping

    params = upstream.params
    assert isinstance(params, Ecotypes)
    labels = pd.Series(upstream.private["labels"], name="group").sort_index()
    table = inputs.datasets[params.data].table.loc[labels.index].sort_index(axis=1)
    k = upstream.private["k"]
    clustering = Clustering(params.method, k, params.starts, params.components, params.seed)
    return Grouping(labels, table, clustering, tuple(params.k) if len(set(params.k)) > 1 else ())


KIND = Ecotypes
