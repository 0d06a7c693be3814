import numpy as np
import pytest
from sklearn.cluster import KMeans

from reaudit.methods.clustering.choice import best_k, choose_k
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.clustering.kmeans import kmeans, nearest
from reaudit.methods.simulators.pangenomes import simulate_pangenomes


@pytest.mark.parametrize(("n", "k", "seed"), [(22, 2, 0), (45, 6, 1), (300, 4, 2), (1000, 9, 3)])
def test_it_gives_scikit_learns_labels(n, k, seed):
    points = np.random.default_rng(seed).normal(size=(n, 10)) * np.linspace(3, 1, 10)
    theirs = KMeans(k, n_init=10, random_state=seed).fit_predict(points)
    assert nearest(points, kmeans(points, k, 10, seed)).tolist() == theirs.tolist()


def test_giving_up_early_chooses_the_same_k():
    chosen = []
    for table in simulate_pangenomes(species=8, genomes=40, genes=300).parts.values():
        arguments = table.to_numpy(float), np.arange(40), Clustering("kmeans", 5), range(1, 6)
        chosen.append(best_k(*arguments))
        assert chosen[-1] == choose_k(*arguments)[0]
    assert len(set(chosen)) > 1
