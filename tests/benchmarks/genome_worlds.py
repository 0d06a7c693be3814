"""Simulated species that share no code, and few assumptions, with the package.

The package's own simulator has a coalescent tree, Brownian traits and smooth waves in space. Here the
tree is a Yule tree, traits revert to a mean, surfaces are rough, and sites lie in clusters.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class World:
    genes: pd.DataFrame
    tree: pd.DataFrame
    places: pd.DataFrame
    rng: np.random.Generator

    def frame(self, values):
        return pd.DataFrame(values, self.genes.index).add_prefix("v")

    def inherited(self, count):
        """Ornstein-Uhlenbeck traits."""
        return gaussian(np.exp(-0.7 * self.tree.to_numpy()), count, self.rng)

    def spatial(self, count, reach=4):
        degrees = self.places.to_numpy()
        apart = np.linalg.norm(degrees[:, None] - degrees, axis=2)
        return gaussian(np.exp(-apart / reach), count, self.rng)

    def clade(self):
        """The relatives of a random genome: a tenth to a half of all."""
        while True:
            apart = self.tree.to_numpy()[self.rng.integers(len(self.tree))]
            if 0.1 < (inside := apart < self.rng.uniform(0, 2)).mean() < 0.5:
                return inside

    def ani(self, error):
        """The tree as measured, with an error per pair of this share of the greatest distance."""
        noise = np.triu(self.rng.normal(0, 2 * error, self.tree.shape), 1)
        return (self.tree + noise + noise.T).abs()


def gaussian(covariance, count, rng):
    root = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(covariance)))
    return root @ rng.normal(size=(len(root), count))


def world(seed, genomes=50, genes=600, local=0.0, dispersal=False):
    """`local` genes follow position. With `dispersal`, lineages stay near their ancestors."""
    rng = np.random.default_rng([seed, 77])
    rate, share = rng.gamma(0.7, 1.0, genes), rng.beta(1, 1.5, genes)
    present, apart = (rng.random((1, genes)) < share), np.zeros((1, 1))
    position, waits = np.zeros((1, 2)), rng.exponential(1 / np.arange(2, genomes + 1))
    for wait in waits / waits.sum():
        order = np.r_[: len(apart), rng.integers(len(apart))]
        apart = apart[np.ix_(order, order)] + 2 * wait * (1 - np.eye(len(order)))
        redrawn = rng.random((len(order), genes)) < -np.expm1(-rate * wait)
        present = np.where(redrawn, rng.random(redrawn.shape) < share, present[order])
        position = position[order] + rng.normal(0, 4 * wait**0.5, (len(order), 2))
    if not dispersal:
        position = rng.uniform(-6, 6, (8, 2))[rng.integers(8, size=genomes)]
        position = position + rng.normal(0, 1, (genomes, 2))
    ids = pd.Index([f"strain{i:04}" for i in range(genomes)])
    found = World(
        pd.DataFrame(present.astype(np.uint8), ids).add_prefix("gene"),
        pd.DataFrame(apart, ids, ids),
        pd.DataFrame(position + np.array([20, 0]), ids, ["latitude", "longitude"]),
        rng,
    )
    if count := int(local * genes):
        found.genes.iloc[:, :count] = (found.spatial(count) > 0).astype(np.uint8)
    return found
