"""`gene_association` against Scoary 2, and at full size; and the COG tests of 170 species."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.methods.pangenome.enrichment import category_enrichment
from reaudit.methods.pangenome.gene_tests import gene_association
from reaudit.methods.simulators.pangenomes import simulate_pangenomes
from reaudit.readers.tables import read_table
from tests import public_data
from tests.benchmarks.timing import isolated, race, timed
from tests.lab import Lab

SCOARY = Path(os.environ.get("SCOARY", public_data.ROOT / ".tools/scoary/bin/scoary2"))
TRAIT = "Tetracycline_resistance"
# The analysis alone, in a process that has already compiled and imported everything once. Scoary keeps
# its permutations in a database, which is emptied so that no run reuses another's.
WARM_SCOARY = """
import resource
from scoary.permutations import CONFINT_CACHE
from scoary.scoary import scoary
def spent():
    own = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in own)
seconds = []
for folder, genes in (("first", "bonferroni:0.999"), ("default", "bonferroni:0.999"), ("more", "native:0.05")):
    start = spent()
    scoary("genes.csv", "traits.csv", folder, multiple_testing=genes)
    seconds.append(spent() - start)
    CONFINT_CACHE.con.execute("DELETE FROM confint_cache")
    CONFINT_CACHE.con.commit()
open("seconds", "w").write(f"{seconds[1]} {seconds[2]}")
"""


def command(arguments, folder):
    """The processor seconds of a whole command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    one_core["CONFINT_DB"] = str(Path(folder, "permutations.db"))
    subprocess.run(arguments, cwd=folder, env=one_core, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def from_files(folder):
    def analysis():
        genes = read_table(folder / "genes.csv", "genes", samples="columns")[0]
        return gene_association(
            genes, pd.read_csv(folder / "traits.csv", index_col=0), outcome=TRAIT
        )

    assert list(analysis().patterns.index) == ["TetRCG"]
    return timed(analysis)[0]


def tetracycline():
    """Both programs read the same plain table of genes, and the one real trait."""
    source = public_data.FOLDER / "tetracycline"
    with tempfile.TemporaryDirectory() as name:
        lab = Lab(Path(name))
        genes = read_table(source / "Gene_presence_absence.csv", "genes")[0]
        genes.T.to_csv(lab.root / "genes.csv", index_label="Gene")
        traits = pd.read_csv(source / f"{TRAIT}.csv", index_col=0)[[TRAIT]]
        traits.to_csv(lab.root / "traits.csv", index_label="Isolate")
        lab.write("findings/datasets.yml", "genes: {table: genes.csv, metadata: traits.csv}")
        lab.finding(f"analyses:\n  a: {{kind: gene_association, data: genes, outcome: {TRAIT}}}")
        seconds, peak = isolated(from_files, lab.root)
        run = [Path(sys.executable).with_name("reaudit"), "run", "--force"]
        whole = min(command(run, name) for _ in range(2))
        command([SCOARY.with_name("python"), "-c", WARM_SCOARY], name)
        default, more = map(float, lab.read("seconds").split())
        theirs = command([SCOARY, "genes.csv", "traits.csv", "out"], name)
    size = "100 × 9,001 genes"
    return [
        race("gene_association, from files", size, seconds, peak, "Scoary 2, defaults", default),
        race("gene_association, from files", size, seconds, peak, "Scoary 2, p < 0.05", more),
        race("The same, as a whole command", size, whole, peak, "Scoary 2, defaults", theirs)
        | {"Peak memory": ""},
    ]


def write_large(file):
    data = simulate_pangenomes(genomes=3500, genes=30_000, environment="phylogeny")
    noise = np.random.default_rng(0).normal(0, 0.3, 3500)
    trait = data.companions["environment"].table["variable_1"] + noise
    pd.to_pickle((data.table, trait, data.companions["tree"].tree.distances), file)


def large(file):
    genes, trait, tree = pd.read_pickle(file)
    gene_association(genes.iloc[:100, :2000], outcome=trait, min_genes=0)
    return timed(gene_association, genes, outcome=trait, phylogeny=tree)[0]


def many_species():
    data = simulate_pangenomes(species=170, genomes=45, genes=1500)
    tables, letters = list(data.parts.values()), data.companions["annotation"].parts["all"]
    options = {"annotation": letters["category"], "k": range(1, 7), "by": "species"}
    category_enrichment(tables[:12], data.metadata, **options)
    return timed(category_enrichment, tables, data.metadata, **options)[0]


def measure():
    rows = tetracycline()
    with tempfile.TemporaryDirectory() as folder:
        isolated(write_large, file := Path(folder, "species.pickle"))
        rows.append(
            race("gene_association, with a tree", "3,500 × 30,000 genes", *isolated(large, file))
        )
    size = "170 species of 45 × 1,500 genes"
    return [*rows, race("category_enrichment, choosing k", size, *isolated(many_species))]
