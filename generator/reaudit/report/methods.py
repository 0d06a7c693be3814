"""An analysis as a paragraph of a paper's methods."""

from collections.abc import Iterator

from reaudit.kinds import kind
from reaudit.kinds.base.charts import relabeller
from reaudit.kinds.base.phrases import as_clause, in_series
from reaudit.report.citations import works_used
from reaudit.report.usage import feature_filters, units, usage
from reaudit.report.wiki import Wiki
from reaudit.results.records import Record


def paragraph(wiki: Wiki, analysis: str, finding: str, *, naive: bool = True) -> str:
    """What was read and compared, who was used, the kind's own procedure, and its sources.

    Other analyses are named as the `finding` would name them. Without `naive`, the sentences
    on common practice are left out.
    """
    record = wiki.record(analysis)
    procedure = [] if record.is_withheld else kind(record.kind).procedure(record)
    cited = [f"{work.what} ({work.short})" for work in works_used(record)]
    sentences = [
        *_question(record, wiki.upstream(analysis)),
        usage(record),
        feature_filters(record),
        units(record),
        *(text for text in procedure if naive or "common practice" not in text.lower()),
        f"The methods follow published work on {in_series(cited)}." if cited else "",
    ]
    text = " ".join(filter(None, sentences)).replace(f"{finding}/", "")
    return relabeller(wiki.labels(analysis) | wiki.labels(finding))(text)


def _question(record: Record, upstream: list[str]) -> Iterator[str]:
    params, lineage = record.params, record.lineage
    if lineage.datasets:
        noun = "datasets" if len(lineage.datasets) > 1 else "dataset"
        features = f", with {lineage.n_features:,} features" if lineage.n_features else ""
        simulated = "simulated " if lineage.simulated else ""
        yield f"This analysis read the {simulated}{noun} {in_series(lineage.datasets)}{features}."
    if upstream:
        yield f"It built on the {'analyses' if len(upstream) > 1 else 'analysis'} {in_series(upstream)}."
    if isinstance(params.get("where"), dict):
        yield f"It kept the samples in which {as_clause(params['where'])}."
    if isinstance(params.get("case"), dict) and isinstance(params.get("control"), dict):
        yield (
            f"Cases were the samples in which {as_clause(params['case'])}, "
            f"and controls those in which {as_clause(params['control'])}."
        )
    if isinstance(outcome := params.get("outcome"), dict):
        yield f"The outcome was each sample's group in {outcome['groups']}."
    elif outcome:
        yield f"The outcome was {outcome}."
    if isinstance(change := params.get("change"), dict):
        before = change.get("from") or change["before"]
        yield f"Change ran from where {as_clause(before)} to where {as_clause(change['to'])}."
