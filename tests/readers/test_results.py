"""Other programs' results, with invented numbers in the layouts that they write."""

import pytest

from reaudit.errors import InputError
from reaudit.readers.results import read_results
from reaudit.readers.significance import significance

MAASLIN2 = """feature metadata value coef stderr N N.not.0 pval qval
E.coli diagnosis CD 1.5 0.3 90 40 0.0001 0.002
E.coli age age 0.1 0.2 90 40 0.6 0.8
P.copri diagnosis CD -1 0.9 90 12 0.3 0.5
"""
MAASLIN3 = """feature metadata value name coef null_hypothesis stderr pval_individual qval_individual pval_joint qval_joint error model N N_not_zero
E.coli diagnosis CD diagnosisCD 1.5 0 0.3 0.001 0.01 0.002 0.02 NA abundance 90 40
P.copri diagnosis CD diagnosisCD 0.2 0 0.4 0.6 0.7 0.6 0.7 NA prevalence 90 12
E.coli diagnosis CD diagnosisCD 0.4 0 0.5 0.4 0.6 0.002 0.02 NA prevalence 90 40
"""
ANCOMBC2 = """"","taxon","lfc_(Intercept)","lfc_dxCD","p_(Intercept)","p_dxCD","q_(Intercept)","q_dxCD","diff_dxCD"
"1","E. coli",0.1,1.2,0.5,0.001,1,0.01,TRUE
"7","P. copri",0.3,-0.2,0.2,0.6,1,1,FALSE
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        (tmp_path / name).write_text(text.replace(" ", "\t") if name == "t.tsv" else text)
        return read_results(tmp_path / name, name, **options)

    return read


def test_maaslin2_has_a_level_for_terms_only_where_there_are_several(read):
    table = read(MAASLIN2, "t.tsv")
    assert table["qval"].to_dict() == {
        ("diagnosisCD", "E.coli"): 0.002,
        ("age", "E.coli"): 0.8,
        ("diagnosisCD", "P.copri"): 0.5,
    }
    one_term = "".join(line for line in MAASLIN2.splitlines(True) if " age " not in line)
    assert read(one_term, "t.tsv")["coef"].to_dict() == {"E.coli": 1.5, "P.copri": -1}


def test_maaslin3_counts_a_feature_once(read):
    table = read(MAASLIN3, "t.tsv")
    assert table["qval_joint"].to_dict() == {"E.coli": 0.02, "P.copri": 0.7}
    assert table.loc["E.coli", ["coef_abundance", "coef_prevalence"]].tolist() == [1.5, 0.4]
    assert table["coef_abundance"].isna().tolist() == [False, True]
    assert len(read(MAASLIN3, "t.tsv", id_columns=["feature", "model"])) == 3


def test_row_numbers_are_not_ids_but_gene_numbers_are(read):
    assert read(ANCOMBC2)["diff_dxCD"].to_dict() == {"E. coli": True, "P. copri": False}
    genes = read('"","symbol","padj"\n"7157","TP53",0.01\n"672","BRCA1",NA\n')
    assert list(genes.index) == ["7157", "672"]


def test_the_first_ancombc_says_in_a_files_name_what_it_holds(read):
    table = read('"","taxon","(Intercept)","dxCD"\n"1","E. coli",1,0.01\n', "q_val.csv")
    assert table["q_val.dxCD"].to_dict() == {"E. coli": 0.01}
    assert set(map(significance, table)) == {"adjusted"}


def test_further_columns_tell_rows_apart(read):
    table = read("cluster,feature,q\n1,a,0.1\n1,b,0.2\n2,a,0.3\n")
    assert table["q"].to_dict() == {("1", "a"): 0.1, ("1", "b"): 0.2, ("2", "a"): 0.3}
    with pytest.raises(InputError, match=r"t\.csv:3: the id .* also on line 2"):
        read("feature,q\na,0.1\na,0.2\n")


@pytest.mark.parametrize("text", ["feature,q\n", '"","feature","q"\n', '""\n', ""])
def test_no_discoveries_is_a_table_with_no_rows(read, text):
    assert len(read(text)) == 0


def test_adonis2_however_r_saves_it(r, tmp_path):
    reference = r(f"""
        suppressMessages(library(vegan)); data(dune); data(dune.env); set.seed(1)
        fit <- adonis2(dune ~ Management + A1, dune.env, by = "margin", permutations = 199)
        write.csv(fit, "{tmp_path}/a.csv"); write.csv2(fit, "{tmp_path}/b.csv")
        write.table(fit, "{tmp_path}/c.tsv", sep = "\\t"); write.csv(data.frame(fit), "{tmp_path}/d.csv")
        capture.output(fit, file = "{tmp_path}/e.txt")
        data.frame(p = fit[["Pr(>F)"]], r2 = fit$R2, row.names = rownames(fit))
    """)
    for path in tmp_path.iterdir():
        table = read_results(path, path.name)
        [p] = filter(significance, table)
        assert table[p].to_dict() == pytest.approx(reference["p"].to_dict(), nan_ok=True)
        assert table["R2"].to_dict() == pytest.approx(reference["r2"].to_dict(), abs=1e-5)


@pytest.mark.parametrize(
    ("sort", "names"),
    [
        ("raw", "p pval pvalue P.Value PValue p_dxCD pval_joint Pr(>F) Pr..F. Pr(>|t|) we.ep"),
        ("adjusted", "q qval padj p.adj p_adj p_val_adj adj.P.Val FDR q_dxCD qval_joint wi.eBH"),
        ("verdict", "reject significant diff_dxCD"),
        (None, "prevalence power quantile p__Firmicutes sigma baseMean diff.btw phylum"),
    ],
)
def test_names_of_p_values(sort, names):
    assert {name: significance(name) for name in names.split()} == dict.fromkeys(
        names.split(), sort
    )
