"""Study designs whose profiles are dealt out at random, so that only planted effects are true.

Where the public data has a design, its metadata is left as it is. The others are built, and say so.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

from tests.public_data import FOLDER, gut

ARMS = {"case": {"arm": "case"}, "control": {"arm": "control"}}


@dataclass(frozen=True)
class Study:
    """`arguments` give the design. A planted effect multiplies a sample by its fold ** `exposure`.

    `unit` is the outcome's step that one `exposure` stands for, and `depth` the reads of counts.
    Shares under a sample's `limit` are not seen.
    """

    values: np.ndarray
    metadata: pd.DataFrame
    arguments: dict
    covariates: list
    exposure: np.ndarray
    depth: np.ndarray | None = None
    limit: np.ndarray | None = None
    unit: float = 1.0
    truth: np.ndarray = field(default=None)

    @property
    def table(self):
        names = [f"f{j:04}" for j in range(self.values.shape[1])]
        return pd.DataFrame(self.values, self.metadata.index, names)


def plant(study, rng, share=0.1, *, one_sided=False, bloom=False, confounded=False):
    """Change a `share` of the features two- to fourfold, whatever their prevalence; or lower common
    ones threefold, or let any `bloom` tenfold. If `confounded`, each covariate also moves a fifth of the features."""
    values = study.values / study.values.sum(axis=1, keepdims=True)
    m, prevalence = values.shape[1], (values > 0).mean(axis=0)
    hit = rng.permutation(np.flatnonzero(prevalence >= (0.2 if one_sided else 0.03)))[
        : round(share * m)
    ]
    truth = np.zeros(m)
    truth[hit] = (
        -np.log(3)
        if one_sided
        else rng.choice([-1, 1], len(hit)) * np.log(rng.uniform(2, 4, len(hit)))
    )
    truth[hit] = np.log(10) if bloom else truth[hit]
    logs = np.outer(study.exposure, truth)
    for name in study.covariates if confounded else ():
        column = study.metadata[name]
        if column.dtype.kind in "fi":
            scores = ((column - column.mean()) / column.std()).fillna(0).to_numpy()
        else:
            scores = rng.normal(size=len(column) + 1)[pd.factorize(column)[0]]
        logs += np.outer(scores, rng.normal(0, 0.7, m) * (rng.random(m) < 0.2))
    values = values * np.exp(logs)
    values /= values.sum(axis=1, keepdims=True)
    if study.limit is not None:
        values[values < study.limit[:, None]] = 0
    if study.depth is not None:
        values = rng.multinomial(study.depth, values)
    return replace(study, values=values, truth=truth / study.unit)


def dealt(values, owner, subject, rng, stratum=None):
    """Give each `subject` the samples of a random `owner`, in a random order and as often as needed.

    Where the subjects are the owners, a `stratum` keeps them to their own study.
    """
    theirs, ours = (
        list(pd.Series(np.arange(len(who))).groupby(np.asarray(who)).indices.values())
        for who in (owner, subject)
    )
    donors = rng.permutation(len(theirs))
    if stratum is not None:
        home = pd.factorize(np.asarray(stratum))[0][[rows[0] for rows in ours]]
        donors[np.argsort(home, kind="stable")] = np.lexsort((rng.random(len(home)), home))
    rows = np.empty(len(subject), int)
    for own, donor in zip(ours, donors, strict=False):
        rows[own] = np.resize(rng.permutation(theirs[donor]), len(own))
    return values[rows]


def _common(table):
    table = table[table.sum(axis=1) > 0]
    table = table.loc[:, (table > 0).mean() >= 0.05]
    return table[table.sum(axis=1) > 0]


@cache
def healthy():
    """One shotgun profile of each of 930 healthy people, and their metadata."""
    data = gut("ibd", "healthy", min_prevalence=0).where({"disease": "Health"})
    table = _common(data.table[~data.subjects.duplicated()])
    return table.to_numpy(), data.metadata.loc[table.index]


@cache
def visits():
    data = gut("ibd", min_prevalence=0)
    table = _common(data.table)
    metadata = data.metadata.loc[table.index]
    arm = np.select(
        [metadata["disease_subtype"] == "CD", metadata["disease"] == "Health"],
        ["case", "control"],
        "other",
    )
    return table.to_numpy(), metadata.assign(arm=arm, age=pd.to_numeric(metadata["age"]))


@cache
def amplicons():
    """One stool profile of 16S counts per person, with over 5,000 reads."""
    table = pd.read_csv(FOLDER / "ibd_16s/genus_counts.tsv.gz", sep="\t", index_col=0).T
    metadata = pd.read_csv(
        FOLDER / "ibd_16s/metadata.tsv.gz", sep="\t", index_col=0, low_memory=False
    ).loc[table.index]
    metadata = metadata[(table.sum(axis=1) > 5000) & (metadata["sample_type"] == "stool")]
    table = _common(table.loc[metadata.drop_duplicates("subject_accession").index])
    return table.to_numpy(), metadata.loc[table.index]


@cache
def chip(name):
    """`atlas` or `dietswap`."""
    table = _common(pd.read_csv(FOLDER / name / "counts.csv", index_col=0).T)
    return table.to_numpy(), pd.read_csv(FOLDER / name / "metadata.csv", index_col=0).loc[
        table.index
    ]


@cache
def crohns():
    """Samples × species of the four cohorts, and each sample's `group` and `cohort`."""
    tables, groups = {}, {}
    for path in sorted((FOLDER / "crohns").glob("*.kk2.s.bz2")):
        cohort = path.name.partition(".")[0]
        groups[cohort] = pd.read_csv(
            path.with_name(f"{cohort}.sample_group.bz2"), sep="\t", index_col=0
        )[["group"]].assign(cohort=cohort)
        tables[cohort] = pd.read_csv(path, sep="\t", index_col=0).T.loc[groups[cohort].index]
    return pd.concat(tables.values()).fillna(0), pd.concat(groups.values())


def _people(rng, n, source=healthy):
    return rng.choice(source()[0], n, replace=False)


def _two_arms(values, case, rng, depth=None, roles=(), **columns):
    """A built design. Its covariate is one standard deviation higher in the cases."""
    who = pd.factorize(columns.get("subject", np.arange(len(case))))[0]
    columns |= {
        "arm": np.where(case, "case", "control"),
        "age": rng.normal(size=len(case))[who] + case,
    }
    metadata = pd.DataFrame(columns).rename(index="s{:04}".format)
    return Study(
        values, metadata, ARMS | {role: role for role in roles}, ["age"], case * 1.0, depth
    )


def _real(values, metadata, covariates, depth=None, **roles):
    rows = metadata["arm"].isin(["case", "control"]).to_numpy()
    case = (metadata["arm"] == "case").to_numpy()[rows]
    return Study(
        values[rows],
        metadata[rows],
        ARMS | roles,
        covariates,
        case * 1.0,
        None if depth is None else depth[rows],
    )


def _depths(rng, n, typical=20_000):
    return (typical * rng.lognormal(0, 0.4, n)).astype(int)


def equal_arms(rng):
    return _two_arms(_people(rng, 200), np.arange(200) < 100, rng)


def unequal_arms(rng):
    metadata = visits()[1]
    own = metadata[metadata["study_name"] == "NielsenHB_2014"].drop_duplicates("subject_id")
    return _real(_people(rng, len(own)), own, ["age"])


def eight_mice(rng):
    return _two_arms(_people(rng, 16, amplicons), np.arange(16) < 8, rng, _depths(rng, 16))


def studies_and_visits(rng):
    values, metadata = visits()
    who = metadata["subject_id"]
    profiles = dealt(values, who, who, rng, metadata["study_name"])
    return _real(
        profiles, metadata, ["age", "gender"], subject="subject_id", study=["study_name", "country"]
    )


def unequal_visits(rng):
    values, metadata = visits()
    often = (metadata.groupby("subject_id")["arm"].transform("size") >= 6).to_numpy()
    who = np.repeat(np.arange(80), np.where(np.arange(80) < 40, 12, 1))
    profiles = dealt(values[often], metadata["subject_id"][often], who, rng)
    return _two_arms(profiles, who < 40, rng, roles=["subject"], subject=who)


def amplicon_studies(rng):
    values, metadata = amplicons()
    arm = metadata["disease"].map({"CD": "case", "control": "control"})
    profiles = dealt(values, metadata.index, metadata.index, rng, metadata["dataset_name"])
    return _real(
        profiles,
        metadata.assign(arm=arm),
        ["age", "gender"],
        values.sum(axis=1).astype(int),
        study="dataset_name",
    )


def unequal_depth(rng):
    case = np.arange(200) < 100
    return _two_arms(
        _people(rng, 200, amplicons), case, rng, _depths(rng, 200, np.where(case, 3000, 12_000))
    )


def unequal_limit(rng):
    case = np.arange(200) < 100
    limit = np.where(case, 2e-4, 5e-5) * rng.lognormal(0, 0.4, 200)
    return replace(_two_arms(_people(rng, 200), case, rng), limit=limit)


def large_counts(rng):
    return _two_arms(_people(rng, 600, amplicons), np.arange(600) < 300, rng, _depths(rng, 600))


def _diet(rng):
    values, metadata = chip("dietswap")
    return (
        dealt(values, metadata["subject"], metadata["subject"], rng),
        metadata,
        values.sum(axis=1).astype(int),
    )


def pairs(rng):
    values, metadata, depth = _diet(rng)
    arm = metadata["group"].map({"DI": "case", "HE": "control"})
    visit = metadata["timepoint.within.group"] + rng.normal(size=len(arm))
    return _real(
        values,
        metadata.assign(arm=arm, stool=visit + (arm == "case")),
        ["stool"],
        depth,
        subject="subject",
    )


def crossover(rng):
    values, metadata = visits()
    twice = (metadata.groupby("subject_id")["arm"].transform("size") >= 2).to_numpy()
    who, period = np.arange(80) // 2, np.arange(80) % 2
    profiles = dealt(values[twice], metadata["subject_id"][twice], who, rng)
    study = _two_arms(
        profiles,
        period == (who < 26),
        rng,
        roles=["subject"],
        subject=who,
        period=np.where(period, "second", "first"),
    )
    return replace(study, covariates=["period"])


def change(rng):
    values, metadata, depth = _diet(rng)
    arguments = {
        "case": {"nationality": "AAM"},
        "control": {"nationality": "AFR"},
        "change": {"from": {"group": "HE"}, "to": {"group": "DI"}},
        "subject": "subject",
    }
    exposure = ((metadata["nationality"] == "AAM") & (metadata["group"] == "DI")).to_numpy()
    return Study(values, metadata, arguments, ["sex", "bmi_group"], exposure * 1.0, depth)


def plates(rng):
    plate, values = np.arange(120) // 8, _people(rng, 120, amplicons)
    values = values * rng.lognormal(0, 0.7, (15, values.shape[1]))[plate]
    depth = _depths(rng, 120, _depths(rng, 15)[plate])
    return _two_arms(values, np.arange(120) % 2 == 0, rng, depth, ["block"], block=plate)


def cages(rng):
    cage = np.repeat(np.arange(40), np.r_[rng.integers(3, 7, 16), rng.integers(1, 4, 24)])
    shared, own = _people(rng, 40)[cage], _people(rng, len(cage))
    values = np.where(rng.random(own.shape) < 0.6, shared * rng.lognormal(0, 0.5, own.shape), own)
    return _two_arms(values, cage < 16, rng, roles=["block"], block=cage)


def twins(rng):
    """Real families, a third of which hold both arms."""
    values, metadata = healthy()
    own = (metadata["study_name"] == "XieH_2016").to_numpy()
    family = pd.factorize(metadata["family"][own])[0]
    case = (
        np.where(rng.random(own.sum()) < 0.4, rng.random(own.sum()), rng.random(own.sum())[family])
        < 0.5
    )
    return _two_arms(values[own], case, rng, roles=["block"], block=family)


def age(rng):
    metadata = chip("atlas")[1].dropna(subset="age").drop_duplicates("subject")
    metadata = metadata.iloc[::3].astype({"project": str})
    spread = 2 * metadata["age"].std()
    exposure = (metadata["age"] - metadata["age"].mean()).to_numpy() / spread
    return Study(
        _people(rng, len(metadata)),
        metadata,
        {"outcome": "age"},
        ["sex", "project"],
        exposure,
        unit=spread,
    )


def time_course(rng):
    """Real series in their own order, run forwards or backwards, so that drift is no effect."""
    values, metadata = visits()
    own = (metadata["study_name"] == "HMP_2019_ibdmdb").to_numpy()
    metadata = metadata[own].assign(visit=pd.to_numeric(metadata["visit_number"][own]))
    who = pd.factorize(metadata["subject_id"])[0]
    week = metadata["visit"] * rng.choice([-1, 1], who.max() + 1)[who]
    week -= week.groupby(who).transform("mean")
    metadata = metadata.assign(week=week, stool=rng.normal(size=len(who)) + week / week.std())
    rows = who < 40
    arguments = {"outcome": "week", "subject": "subject_id"}
    return Study(
        values[own][rows], metadata[rows], arguments, ["stool"], week.to_numpy()[rows] / 15, unit=15
    )


def three_levels(rng):
    metadata = crohns()[1].iloc[::2]
    case = (metadata["group"] == "CD").to_numpy()
    metadata = metadata.assign(age=rng.normal(size=len(case)) + case)
    arguments = {"outcome": "group", "reference": "HC", "study": "cohort"}
    return Study(_people(rng, len(case)), metadata, arguments, ["age"], case * 1.0)


DESIGNS = {
    "Equal arms (built; shotgun)": equal_arms,
    "Unequal arms (ibd, one cohort; shotgun)": unequal_arms,
    "Eight per arm (built; 16S)": eight_mice,
    "Studies and visits (ibd; shotgun)": studies_and_visits,
    "Twelve visits against one (built; shotgun)": unequal_visits,
    "Studies and depths (ibd_16s; 16S)": amplicon_studies,
    "Fourfold depth (built; 16S)": unequal_depth,
    "Fourfold detection limit (built; shotgun)": unequal_limit,
    "300 per arm (built; 16S)": large_counts,
    "Pairs (dietswap; microarray)": pairs,
    "Crossover (built; shotgun)": crossover,
    "Change (dietswap; microarray)": change,
    "15 plates of 4 + 4 (built; 16S)": plates,
    "Cages of unequal sizes (built; shotgun)": cages,
    "Twins, in one arm or both (healthy; shotgun)": twins,
    "Age (atlas; shotgun)": age,
    "Time within subjects (ibd; shotgun)": time_course,
    "Three levels (crohns; shotgun)": three_levels,
}
