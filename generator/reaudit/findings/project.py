"""A whole project: every finding and dataset, with their references checked and ordered."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from reaudit.errors import InputError, nearest, require_choice, unknown
from reaudit.findings.datasets import DatasetSpec
from reaudit.findings.finding import Finding, read_finding
from reaudit.findings.renames import Renames, declared_renames
from reaudit.findings.source import Source, parse_yaml, read_text
from reaudit.kinds import kind, kind_names
from reaudit.kinds.base import Kind
from reaudit.kinds.base.parameters import SAMPLES, AnalysisName, DatasetName, Names, references

SECTIONS = ("claims", "tensions", "directions", "objections", "analyses")
_NOT_PARAMETERS = ("kind", "contrast", "formerly")


@dataclass(frozen=True)
class Analysis:
    """`results` lists the tables, as (analysis, table), that its datasets are made from."""

    finding: Finding
    name: str
    params: Kind
    results: tuple[tuple[str, str], ...] = ()

    @cached_property
    def upstream(self) -> list[str]:
        named = {str(name) for _, name in references(self.params, AnalysisName)}
        return sorted(named.union(analysis for analysis, _ in self.results))

    @cached_property
    def datasets(self) -> list[str]:
        return sorted({str(name) for _, name in references(self.params, DatasetName)})


@dataclass(frozen=True)
class Project:
    """`datasets` and `analyses` are in dependency order. Analyses are named "finding/analysis"."""

    root: Path
    datasets_file: Source
    datasets: dict[str, DatasetSpec]
    findings: dict[str, Finding]
    analyses: dict[str, Analysis]
    renames: Renames

    def ids(self, section: str) -> Collection[str]:
        """Every "finding/id" in one section."""
        return self._ids[section]

    def resolve(self, finding: Finding, name: str, section: str) -> list[str]:
        """What a reference means. A `for_each` claim stands for all of its claims."""
        qualified = name if "/" in name else f"{finding.id}/{name}"
        qualified = self.renames[section].get(qualified, qualified)
        owner, _, own = qualified.partition("/")
        if qualified in self._ids[section]:
            found = [qualified]
        elif (
            section == "claims"
            and owner in self.findings
            and own in self.findings[owner].front.claims
        ):
            found = [f"{owner}/{item}" for item in self.findings[owner].family(own)]
        else:
            choices = [other.removeprefix(f"{finding.id}/") for other in self._ids[section]]
            raise InputError(unknown(singular(section), name, choices))
        require_published(finding, self.findings[owner])
        return found

    @cached_property
    def _ids(self) -> dict[str, dict[str, None]]:
        return {
            section: {
                f"{finding.id}/{name}": None
                for finding in self.findings.values()
                for name in getattr(finding if section == "claims" else finding.front, section)
            }
            for section in SECTIONS
        }


def singular(section: str) -> str:
    return "analysis" if section == "analyses" else section[:-1]


def require_published(finding: Finding, other: Finding) -> None:
    if other.front.draft and not finding.front.draft:
        raise InputError(f'"{other.id}" is a draft, so only other drafts may refer to it')


def require_project(root: Path) -> None:
    if not (root / "findings").is_dir():
        raise InputError(f"there is no findings/ folder in {root}; start one with `reaudit init`")


def read_project(root: Path) -> Project:
    require_project(root)
    folder = root / "findings"
    findings: dict[str, Finding] = {}
    paths: dict[str, str] = {}
    for path in sorted(folder.rglob("*.[mM][dD]")):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            finding = read_finding(path, root)
            # Folders in build/ must differ on file systems that ignore case.
            if (
                first := paths.setdefault(finding.id.lower(), finding.source.name)
            ) != finding.source.name:
                raise InputError(
                    f"{first} has the same id; rename one", where=f"{finding.source.name}:1"
                )
            findings[finding.id] = finding
    kinds = _kinds(findings)
    datasets_file, datasets = _datasets(root, kinds)
    analyses = _analyses(findings, datasets, kinds)
    return Project(root, datasets_file, datasets, findings, analyses, declared_renames(findings))


def in_order(
    needs: Mapping[str, Iterable[str]], error: Callable[[str, str], InputError]
) -> list[str]:
    """Names after those that they need. A cycle raises `error(message, a name in it)`."""
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as cycle:
        names = cycle.args[1][::-1]
        raise error(f"a cycle: {' → '.join(names)}; remove one of these links", names[0]) from None


def dataset_needs(spec: DatasetSpec) -> list[str]:
    return [str(name) for _, name in references(spec, DatasetName)]


def results_behind(name: str, datasets: Mapping[str, DatasetSpec]) -> set[tuple[str, str]]:
    """Each (analysis, table) that a dataset is made from, directly or through other datasets."""
    spec = datasets[name]
    own = {(str(analysis), SAMPLES) for analysis in spec.columns}
    if spec.result:
        own.add((str(spec.result.analysis), spec.result.table))
    return own.union(*(results_behind(other, datasets) for other in dataset_needs(spec)))


def _datasets(root: Path, kinds: Mapping[str, str]) -> tuple[Source, dict[str, DatasetSpec]]:
    name = "findings/datasets.yml"
    if not (root / name).exists() and (root / "findings/datasets.yaml").exists():
        raise InputError("rename this file to datasets.yml", where="findings/datasets.yaml:1")
    source = parse_yaml(read_text(root / name, name) if (root / name).exists() else "", name)
    if not isinstance(source.data, dict):
        raise source.error("this file must map each dataset's name to its description")
    names = Names("", source.data, kinds)
    specs = {
        n: source.validate(DatasetSpec, spec, n, context=names) for n, spec in source.data.items()
    }
    order = in_order({n: dataset_needs(spec) for n, spec in specs.items()}, source.error)
    return source, {n: specs[n] for n in order}


def _declared(findings: dict[str, Finding]) -> list[tuple[Finding, str, dict[str, Any]]]:
    return [(f, name, given) for f in findings.values() for name, given in f.front.analyses.items()]


def _kinds(findings: dict[str, Finding]) -> dict[str, str]:
    kinds = {}
    for finding, name, given in _declared(findings):
        with finding.source.at("analyses", name):
            if "kind" not in given:
                if slip := nearest("kind", given, cutoff=0.7):
                    raise InputError(unknown("key", slip, ["kind"]), key=(slip,))
                raise InputError("`kind` is required; `reaudit kinds` lists them")
            require_choice("kind", given["kind"], kind_names())
        kinds[f"{finding.id}/{name}"] = given["kind"]
    return kinds


def _analyses(
    findings: dict[str, Finding], datasets: Mapping[str, DatasetSpec], kinds: Mapping[str, str]
) -> dict[str, Analysis]:
    analyses = {}
    for finding, name, given in _declared(findings):
        written = {key: value for key, value in given.items() if key not in _NOT_PARAMETERS}
        with finding.source.at("analyses", name):
            if "contrast" in given:
                require_choice("contrast", given["contrast"], finding.front.contrasts)
                contrast = finding.front.contrasts[given["contrast"]].model_dump()
                del contrast["description"]
                if twice := written.keys() & {"case", "control", "outcome", *contrast}:
                    raise InputError(
                        f"give `contrast` or `{min(twice)}`, not both", key=("contrast",)
                    )
                written |= contrast
            params = kind(given["kind"]).model_validate(
                written, context=Names(finding.id, datasets, kinds)
            )
            named = (dataset for _, dataset in references(params, DatasetName))
            results = tuple(sorted({r for d in named for r in results_behind(d, datasets)}))
            analysis = analyses[f"{finding.id}/{name}"] = Analysis(finding, name, params, results)
            for other in analysis.upstream:
                require_published(finding, findings[other.partition("/")[0]])

    def cycle(message: str, name: str) -> InputError:
        return analyses[name].finding.source.error(message, "analyses", analyses[name].name)

    order = in_order({name: analysis.upstream for name, analysis in analyses.items()}, cycle)
    return {name: analyses[name] for name in order}
