"""The fenced examples in the README and the manual, and the files that they speak of."""

import re
from dataclasses import dataclass

import pandas as pd

from reaudit.methods import simulate_cohorts
from tests.public_data import ROOT

_FENCE = re.compile(r'^```(\w*)(?: title="([^"]*)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
_GENOMES = "model: pangenomes, species: 2, genomes: 20, genes: 200"
DATASETS = f"""
demo: {{simulate: {{model: cohorts, subjects: 30, seed: 1}}}}
gut: {{table: data/a.species.tsv, metadata: data/samples.tsv, subject: subject_id, study: cohort}}
genes: {{simulate: {{{_GENOMES}}}}}
one_species: {{from: genes, where: {{species: species_1}}}}
soil: {{simulate: {{{_GENOMES}, part: environment}}}}
sites: {{simulate: {{{_GENOMES}, part: coordinates}}}}
ani: {{simulate: {{{_GENOMES}, part: tree}}}}
cog: {{simulate: {{{_GENOMES}, part: annotation}}}}
"""
# What the shortlist's filters refer to.
EARLIER = """
across: {kind: differential_abundance, data: demo, case: {diagnosis: case}, control: {diagnosis: control}}
resampled: {kind: stability, of: across, repeats: 3}
replicated: {kind: replication, of: across, data: demo}
"""


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    title: str | None
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def examples():
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = path.read_text("utf-8")
        for match in _FENCE.finditer(text):
            yield Example(path.name, text.count("\n", 0, match.start()) + 1, *match.groups())


def write_files(lab):
    data = simulate_cohorts(subjects=12, features=20)
    people = "P" + data.subjects.str[-2:]
    diagnosis = data.metadata["diagnosis"].map({"case": "CD", "control": "healthy"})
    samples = pd.DataFrame(
        {"subject_id": people, "cohort": data.studies, "country": "NO", "diagnosis": diagnosis}
    )
    files = {
        "data/a.species.tsv": data.table.to_csv(sep="\t", index_label="id"),
        "data/samples.tsv": samples.assign(antibiotics=["yes", "no", "no"] * 24).to_csv(
            sep="\t", index_label="id"
        ),
        "data/counts.tsv": "well\tfilter\tgenus\treads\nw1\tfine\tA\t3\nw1\tcoarse\tA\t4\nw2\tfine\tB\t5\n",
        "data/gene_presence_absence.Rtab": "Gene\tA\tB\n"
        + "".join(f"g{i}\t1\t{i % 2}\n" for i in range(900)),
        "data/genomes.csv": "genome,site\nA,north\nB,south\n",
        "data/sites.csv": "site,Latitude,Longitude,pH\nnorth,60,10,6.5\nsouth,40,12,7.1\n",
        "data/one/gene_presence_absence.csv": "Gene,Non-unique Gene name,Annotation,A,B\n"
        + "".join(f"g{i},,,a{i},b{i}\n" for i in range(900)),
        "data/one/fastani.txt": "A.fna\tB.fna\t98.5\t900\t1000\nB.fna\tA.fna\t98.4\t900\t1000\n",
        "data/core.nwk": "(A:0.1,B:0.2);",
        "data/one/out.emapper.annotations": "## emapper\n#query\tDescription\tCOG_category\ng1\tx\tV\ng2\ty\tK\n",
        "results/deseq.csv": "gene,log2FoldChange,padj\na,2.5,0.001\nb,0.1,0.9\n",
        "results/summary.json": '{"n_hits": 1}',
        "test.py": "import sys\nopen(sys.argv[3] + '/tests.csv', 'w').write('feature,q\\nspecies_01,0.01')\n",
        "ours.py": "def richness(data, least):\n    return {'median': (data.table > least).sum(axis=1).median()}\n",
    }
    for name, text in files.items():
        lab.write(name, text)
