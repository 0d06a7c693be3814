"""Simulated studies whose truth is known. Each gives its table and its metadata's columns."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cluster import KMeans

TAXA = 60
LEVELS = np.linspace(2, -2.5, TAXA)[np.random.default_rng(0).permutation(TAXA)]
LEVELS[:12] = np.linspace(1.2, 0.2, 12)


def noise(rng, n):
    return rng.normal(size=(n, TAXA))


def counts(rng, logs, depth=None):
    amounts = np.exp(LEVELS + logs)
    depth = rng.integers(8000, 16000, len(logs)) if depth is None else depth
    reads = rng.multinomial(depth, amounts / amounts.sum(axis=1, keepdims=True))
    return pd.DataFrame(reads, columns=[f"t{i:02d}" for i in range(TAXA)])


def clr(table):
    logs = np.log(table + 0.5)
    return logs.sub(logs.mean(axis=1), axis=0)


def t_tests(table, case):
    """A table with DESeq2's column names."""
    logs = clr(table)
    test = stats.ttest_ind(logs[case], logs[~case])
    fold = (logs[case].mean() - logs[~case].mean()) / np.log(2)
    tests = {"log2FoldChange": fold, "lfcSE": fold / test.statistic, "pvalue": test.pvalue}
    adjusted = stats.false_discovery_control(test.pvalue)
    return pd.DataFrame(tests).assign(padj=adjusted).rename_axis("taxon")


def fisher_tests(genes, case):
    p = [stats.fisher_exact(pd.crosstab(genes[gene], case)).pvalue for gene in genes]
    return pd.DataFrame({"p": p, "q": stats.false_discovery_control(p)}, genes.columns)


def ibs(rng, n=80):
    """Nothing goes with anything. The last six columns are computed from the table."""
    ill, table = np.arange(n) < 40, counts(rng, noise(rng, n))
    best = t_tests(table, ill).nsmallest(8, "pvalue")
    shares = table.div(table.sum(axis=1), axis=0)
    shannon = stats.entropy(shares, axis=1)
    return table, {
        "dx": np.where(ill, "IBS", "healthy"),
        "sex": rng.choice(["F", "M"], n),
        "age": rng.integers(20, 70, n),
        "smoker": rng.choice(["y", "n"], n),
        "site": rng.choice(["urban", "rural"], n),
        **{f"cyt{k}": rng.normal(10, 2, n) for k in range(12)},
        **{f"food{k}": rng.normal(50, 10, n) for k in range(12)},
        "risk_score": clr(table)[best.index] @ np.sign(best["log2FoldChange"]),
        "enterotype": np.where(KMeans(2, n_init=5, random_state=0).fit_predict(shares), "B", "A"),
        "t03_status": np.where(shares["t03"] > shares["t03"].median(), "high", "low"),
        "shannon": shannon,
        "div_class": np.where(shannon > np.median(shannon), "rich", "poor"),
        "fb_ratio": np.log(table["t00"] / table["t01"]),
    }


def crc(rng, n=160):
    """Eight taxa change alike in both sexes, and t08 in women. Age moves t09, and t10 butyrate."""
    ill, logs = np.arange(n) < 80, noise(rng, n)
    sex, age = np.tile(["F", "M"], 80), rng.integers(35, 80, n)
    logs[ill, :8] += [1.5, 1.5, 1.5, -1.5, -1.5, -1.5, 0.35, 0.55]
    logs[ill & (sex == "F"), 8] += 2
    logs[:, 9] += (age - 57) * 0.06
    return counts(rng, logs), {
        "dx": np.where(ill, "CRC", "healthy"),
        "sex": sex,
        "age": age,
        "butyrate": 20 + 3 * logs[:, 10] + rng.normal(0, 3, n),
        "crp": 5 + 2 * ill + rng.normal(0, 1.5, n),
        "albumin": rng.normal(40, 3, n),
        "ferritin": 100 + 8 * ill + rng.normal(0, 20, n),
    }


def mice(rng):
    """Cages differ, and the diet does nothing."""
    cage = np.repeat(np.arange(6), 6)
    table = counts(rng, noise(rng, 6)[cage] * 0.9 + noise(rng, 36) * 0.5)
    return table, {"diet": np.where(cage < 3, "HFD", "chow"), "box": [f"c{c}" for c in cage]}


def knockout(rng):
    """Each genotype has one cage, and does nothing."""
    cage = np.repeat([0, 1], 12)
    table = counts(rng, noise(rng, 2)[cage] * 0.8 + noise(rng, 24) * 0.5)
    return table, {"genotype": np.where(cage, "KO", "WT"), "cage": np.where(cage, "c2", "c1")}


def visits(rng):
    """People differ, and the disease does nothing."""
    person = np.repeat(np.arange(24), 5)
    return counts(rng, noise(rng, 24)[person] + noise(rng, 120) * 0.4), {
        "dx": np.where(person < 12, "UC", "healthy"),
        "donor_code": [f"D{i}" for i in person],
        "week": np.tile(range(5), 24),
        "calpro": rng.normal(100, 20, 24)[person] + rng.normal(0, 5, 120),
    }


def diabetes(rng, n=140):
    """A drug and age move taxa, and the disease does not."""
    ill = np.arange(n) < 70
    drug, age = ill & (rng.random(n) < 0.7), rng.normal(50, 8, n) + 10 * ill
    logs = noise(rng, n)
    logs[drug, :4] += 1.8
    logs[:, 9:12] += (age[:, None] - 55) * 0.08
    return counts(rng, logs), {
        "dx": np.where(ill, "T2D", "healthy"),
        "metformin": np.where(drug, "y", "n"),
        "age": age.round(),
        "il6": age * 0.1 + rng.normal(0, 0.7, n),
        "bp": age + 70 + rng.normal(0, 8, n),
    }


def parkinsons(rng, n=120):
    """Most cases share a flow cell, and the disease does nothing."""
    ill = np.arange(n) < 60
    first, logs = rng.random(n) < np.where(ill, 0.85, 0.15), noise(rng, n)
    logs[first] += rng.normal(0, 0.7, TAXA)
    columns = {"dx": np.where(ill, "PD", "healthy"), "flowcell": np.where(first, "R1", "R2")}
    return counts(rng, logs), columns


def trial(rng):
    """A probiotic raises t00 and lowers LDL. Time moves t01 and t02. Symptoms only fluctuate."""
    person, after = np.repeat(np.arange(80), 2), np.tile([False, True], 80)
    treated = after & (person < 40)
    logs = noise(rng, 80)[person] * 0.8 + noise(rng, 160) * 0.5
    logs[treated, 0] += 1.6
    logs[after, 1:3] += [0.9, 0.25]
    symptoms = rng.normal(50, 6, 80)[person] + rng.normal(0, 8, 160)
    baseline = symptoms[~after]
    return counts(rng, logs), {
        "person": [f"P{i}" for i in person],
        "arm": np.where(person < 40, "probiotic", "placebo"),
        "time": np.where(after, "post", "pre"),
        "symptoms": symptoms,
        "ldl": rng.normal(130, 15, 80)[person] + rng.normal(0, 5, 160) - 12 * treated,
        "severe_at_entry": np.where(baseline > np.median(baseline), "y", "n")[person],
        "baseline": baseline[person],
        "improvement": (baseline - symptoms[after])[person],
    }


def skin(rng, n=60):
    """Cases have fewer reads, and nothing else differs."""
    ill, logs = np.arange(n) < 30, noise(rng, n) * 1.5
    depth = np.where(ill, rng.integers(300, 900, n), rng.integers(5000, 15000, n))
    table = counts(rng, logs, depth)
    seen = (table > 0).sum(axis=1)
    return table, {"dx": np.where(ill, "eczema", "healthy"), "observed": seen, "reads": depth}


def pilot(rng):
    """Ten taxa change, by too little for so small a study."""
    treated, logs = np.arange(24) < 12, noise(rng, 24)
    logs[treated, :10] += np.tile([0.5, -0.5], 5)
    return counts(rng, logs), {"drug": np.where(treated, "PPI", "none")}


def antibiotics(rng, n=100):
    """Three taxa bloom, in two balanced hospitals."""
    treated, north, logs = np.arange(n) % 2 == 0, np.arange(n) < 50, noise(rng, n)
    logs[treated, :3] += 2.6
    logs[north] += rng.normal(0, 0.4, TAXA)
    return counts(rng, logs), {
        "abx": np.where(treated, "treated", "untreated"),
        "hospital": np.where(north, "north", "south"),
    }


def isolates(rng, n=120, n_genes=300):
    """One gene causes resistance. Host, genome size and growth only follow the lineage."""
    lineage, trait = np.repeat(np.arange(6), 20), np.array([-1.5, -1, 0, 0.3, 1, 1.4])
    genes = (rng.random((6, n_genes)) < 0.5)[lineage] ^ (rng.random((n, n_genes)) < 0.06)
    genes[:, 0] = rng.random(n) < 0.4
    return pd.DataFrame(genes * 1, columns=[f"g{i:03d}" for i in range(n_genes)]), {
        "ST": [f"ST{10 + code}" for code in lineage],
        "host": np.where(rng.random(n) < np.where(lineage < 3, 0.9, 0.1), "human", "pig"),
        "resistant": np.where(genes[:, 0] ^ (rng.random(n) < 0.05), "R", "S"),
        "size_mb": 5 + 0.2 * trait[lineage] + rng.normal(0, 0.08, n),
        "growth": 1 + 0.1 * trait[[1, 0, 3, 2, 5, 4]][lineage] + rng.normal(0, 0.05, n),
    }


STUDIES = {
    "ibs": (ibs, 101),
    "crc": (crc, 102),
    "crc2": (crc, 103),
    "mice": (mice, 104),
    "ko": (knockout, 114),
    "visits": (visits, 105),
    "t2d": (diabetes, 106),
    "pd": (parkinsons, 107),
    "trial": (trial, 108),
    "skin": (skin, 109),
    "pilot": (pilot, 110),
    "abx": (antibiotics, 111),
    "iso": (isolates, 112),
}


def write(root):
    """Each study under `data/`, and the tables that its lab made elsewhere under `results/`."""
    (root / "data").mkdir()
    (root / "results").mkdir()
    made = {}
    for name, (study, seed) in STUDIES.items():
        table, columns = study(np.random.default_rng(seed))
        metadata = pd.DataFrame(columns).round(3)
        made[name] = table, metadata.iloc[:, 0] == metadata.iloc[0, 0]
        ids = pd.Index([f"{name}_{i:03d}" for i in range(len(table))], name="sample")
        table.set_axis(ids).to_csv(root / f"data/{name}.tsv", sep="\t")
        metadata.set_axis(ids).to_csv(root / f"data/{name}.meta.tsv", sep="\t")
    results = {f"{name}_deseq": t_tests(*made[name]) for name in ("ibs", "crc", "mice", "pd")}
    results["ibs_top"] = results["ibs_deseq"].nsmallest(3, "pvalue").drop(columns="padj")
    genes, columns = isolates(np.random.default_rng(STUDIES["iso"][1]))
    results["scoary"] = fisher_tests(genes, columns["host"] == "human").rename_axis("gene")
    for name, table in results.items():
        table.to_csv(root / f"results/{name}.csv")
