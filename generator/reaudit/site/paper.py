"""One finding as the parts of a paper: figures, supplementary tables and methods."""

import json
from pathlib import Path

from reaudit.errors import InputError, unknown
from reaudit.kinds import kind
from reaudit.report.citations import works_used
from reaudit.report.markdown import render
from reaudit.report.reference import purpose
from reaudit.report.wiki import Wiki
from reaudit.results.text import to_tsv
from reaudit.runner.cache import local_folder
from reaudit.runner.session import Session, open_session
from reaudit.site.charts import chart_engine, chart_spec

_PRINT = {
    "axis": {"labelLimit": 300, "titleFontWeight": "normal", "gridColor": "#e6e6e6"},
    "legend": {"orient": "bottom", "labelLimit": 300},
    "title": {"anchor": "start"},
    "view": {"stroke": None},
}


def paper_files(root: Path, finding: str) -> dict[str, bytes]:
    """Every file, by path."""
    session = open_session(root)
    if finding not in session.project.findings:
        raise InputError(unknown("finding", finding, session.project.findings))
    wiki = Wiki(session.audited(), session.stored.provenance)
    records = {name: wiki.record(name) for name in _analyses(session, wiki, finding)}
    for record in (record for record in records.values() if record.problem):
        raise InputError(f"{record.problem} Run `reaudit run` before you export a paper.")
    vl_convert = chart_engine()
    files: dict[str, bytes] = {}
    figures: dict[str, int] = {}
    tables: dict[str, tuple[str, str]] = {}
    for name, record in records.items():
        stem = name.removeprefix(f"{finding}/").replace("/", ".")
        if spec := chart_spec(record, local_folder(root) / "charts"):
            figures[name] = len(figures) + 1
            chart, path = json.loads(spec), f"figures/figure-{figures[name]}-{stem}"
            files[f"{path}.svg"] = vl_convert.vegalite_to_svg(
                chart, config=_PRINT, allowed_base_urls=[]
            ).encode()
            files[f"{path}.pdf"] = vl_convert.svg_to_pdf(files[f"{path}.svg"].decode())
        for table in sorted(record.tables):
            tables[path := f"tables/table-S{len(tables) + 1}-{stem}.{table}.tsv"] = name, table
            files[path] = to_tsv(record, table).encode()
    used = {name: works_used(record) for name, record in records.items()}
    owners = {finding, *(name.partition("/")[0] for name in records)}
    read = {dataset for name in records for dataset in session.steps[name].datasets}
    context = {
        "id": finding,
        "analyses": list(records),
        "purposes": {name: purpose(kind(record.kind)) for name, record in records.items()},
        "datasets": {
            k: d
            for owner in owners
            for k, d in wiki.documents[owner]["datasets"].items()
            if k in read
        },
        "software": sorted(
            {pair for name in records for pair in wiki.origin(name)["software"].items()}
        ),
        "used": used,
        "works": sorted(
            {work for works in used.values() for work in works}, key=lambda work: work.key
        ),
        "figures": figures,
        "tables": tables,
    }
    texts = ("methods.md", "supplement.md", "references.bib")
    return files | {name: render(f"{name}.jinja", wiki, **context).encode() for name in texts}


def _analyses(session: Session, wiki: Wiki, finding: str) -> list[str]:
    """The finding's own, those that it uses, and all that they build on, each after its inputs."""
    own = [name for name, _ in wiki.entries("analyses", finding)]
    order = {name: position for position, name in enumerate(session.steps)}
    found = []
    for name in (*own, *wiki.documents[finding]["finding"]["uses"].values()):
        found += [*sorted(session.steps[name].analyses, key=order.__getitem__), name]
    return list(dict.fromkeys(found))
