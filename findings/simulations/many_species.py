"""Write 170 simulated species as Roary, FastANI and eggNOG-mapper would, for `many-species`.

Run it from the project's root, or with `make data`. It writes the same bytes every time.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.methods import simulate_pangenomes

FOLDER = Path("data/simulated-species")
# Each species's habitat, whether its defence genes are adapted, and what else is true of it.
SPECIES = (
    [("environmental", True, {"environment": "geography", "local": 0.2})] * 20
    + [("environmental", True, {"environment": "random", "local": 0.2})] * 20
    + [("environmental", False, {"environment": "geography", "local": 0.2})] * 40
    + [("human-associated", False, {"environment": "phylogeny"})] * 45
    + [("human-associated", False, {"environment": "random"})] * 45
)


def write_species(number: int, habitat: str, adapted: bool, truth: dict) -> pd.DataFrame:
    """Write one species's folder, and give its genomes' metadata and environment."""
    rng, name = np.random.default_rng(number), f"species_{number:03}"
    data = simulate_pangenomes(
        genomes=int(rng.integers(30, 61)),
        adapted=0.1 * adapted,
        category="V",
        seed=number,
        **truth,
    )
    folder, parts = FOLDER / name, data.companions
    folder.mkdir(parents=True, exist_ok=True)
    genomes = data.table.index.str.replace("genome", name)
    # As in separate runs of Roary, one name means another gene in each species.
    genes = pd.Index([f"group_{i}" for i in range(data.table.shape[1])], name="Gene")
    present = pd.DataFrame(data.table.to_numpy().T, genes, genomes)
    present.to_csv(folder / "gene_presence_absence.Rtab", sep="\t")

    letters = parts["annotation"].parts["all"]["category"].reindex(data.table.columns)
    annotations = letters.fillna("-").set_axis(genes).rename("COG_category")
    text = "## emapper-2.1.12\n" + annotations.to_csv(sep="\t", index_label="#query")
    (folder / "pangenome.emapper.annotations").write_text(text)

    tree = parts["tree"].tree.distances.loc[data.table.index, data.table.index].to_numpy()
    ani = (100 - 2 * tree - rng.uniform(0, 0.01, tree.shape) * (tree > 0)).round(4)
    files = "genomes/" + genomes + ".fna"
    pairs = pd.DataFrame(ani, files, files).stack().reset_index().assign(matched=950, of=1000)
    pairs.to_csv(folder / "fastani.tsv", sep="\t", header=False, index=False)

    measured = parts["environment"].table + rng.normal(0, 0.05, (len(genomes), 3))
    about = {"species": name, "habitat": habitat, "planted": "adapted" if adapted else "neutral"}
    return measured.join(parts["coordinates"].table).round(4).assign(**about).set_axis(genomes)


if __name__ == "__main__":
    every = pd.concat(write_species(i, *species) for i, species in enumerate(SPECIES, 1))
    environment = every.filter(like="variable")
    environment.to_csv(FOLDER / "environment.csv", index_label="genome")
    every.drop(columns=environment.columns).to_csv(FOLDER / "genomes.csv", index_label="genome")
