import pandas as pd

from reaudit.readers.account import accounting
from reaudit.readers.ranks import taxa_by_rank
from reaudit.readers.tables import read_table

LINEAGES = [
    "k__Bacteria;p__Firmicutes;g__Blautia;s__obeum",
    "k__Bacteria;p__Firmicutes;g__Dorea;s__",
    "k__Bacteria;p__Bacteroidetes;g__Alistipes;s__shahii",
]


def ranks_of(tmp_path, features, **options):
    path = tmp_path / "table.tsv"
    pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 7]}, features).to_csv(
        path, sep="\t", index_label="id"
    )
    with accounting() as account:
        table = read_table(path, path.name, samples="columns", **options)[0]
    found = taxa_by_rank(table.columns, account.taxa)
    return {rank: sorted(set(taxa.dropna())) for rank, taxa in found.items()}


def test_higher_ranks_outlive_the_choice_of_one(tmp_path):
    assert ranks_of(tmp_path, LINEAGES, rank="genus") == {
        "phylum": ["p__Bacteroidetes", "p__Firmicutes"],
        "genus": ["g__Alistipes", "g__Blautia", "g__Dorea"],
    }


def test_variants_keep_their_taxonomy_without_a_rank(tmp_path):
    variants = ["v1", "v2", "v3"]
    found = ranks_of(tmp_path, variants, lineages=pd.Series(LINEAGES, variants))
    assert found["species"] == ["s__Alistipes_shahii", "s__Blautia_obeum"]
    assert len(found["phylum"]) == 2


def test_bare_species_have_a_genus_and_other_names_have_none(tmp_path):
    species = ["Ruminococcus_B gnavus", "CAG-177 sp003514385", "Dorea_longicatena"]
    assert ranks_of(tmp_path, species)["genus"] == ["g__CAG-177", "g__Dorea", "g__Ruminococcus_B"]
    assert list(ranks_of(tmp_path, ["K00001", "K00002", "K00003"])) == ["feature"]
