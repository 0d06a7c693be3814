from reaudit.report.decisions import decisions
from reaudit.report.wiki import Wiki
from tests.lab import ARMS


def rows(lab):
    lab.cli("run")
    return decisions(Wiki({"f": lab.results()}), "f").rows


def test_filters_parameters_and_groups_each_have_a_basis(lab):
    lab.write(
        "findings/datasets.yml",
        """
        demo:
          simulate: {model: cohorts, subjects: 20, features: 30, separation: 4}
          min_prevalence: 0.6
          exclude: {sample_001: mislabelled}
        """,
    )
    lab.finding(f"""
        title: T
        analyses:
          chosen: {{kind: ecotypes, data: demo, method: kmeans, k: [2, 3]}}
          given: {{kind: ecotypes, data: demo, method: kmeans, k: 2}}
          a: {{kind: differential_abundance, data: demo, {ARMS}, within: given, permutations: 99}}
    """)
    found = rows(lab)
    basis = {(row[0], row[1]): row[3] for row in found}
    assert basis["chosen", "k"] == "estimated from the data"
    assert basis["given", "k"] == "fixed outside"
    assert basis["a", "Groups"] == "estimated from the data"
    assert basis["chosen, given, a", "Feature filter"] == "estimated from the data"
    assert ["a", "strata", "guarded", "fixed outside", ""] in found
    assert ["listed in `exclude`", "fixed outside", "1 sample dropped"] in [r[2:] for r in found]
    assert "sample_001" not in str(found)
    assert [row[1] for row in found].count("Groups") == 1
