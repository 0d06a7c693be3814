"""Newick trees, as the distances along their branches."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.genomes.distances import MOST_GENOMES
from reaudit.readers.genomes.lines import lines

_TOKEN = re.compile(r"\[[^\]]*\]|'(?:[^']|'')*'|\"[^\"]*\"|[(),:;]|[^(),:;\[']+|.")


def read_newick(path: Path, name: str) -> pd.DataFrame:
    """Patristic distances between the tips. Underscores in names are kept."""
    parents, lengths, tips = _parse("".join(lines(path, name)), name)
    ids = pd.Index(list(tips.values()), dtype=str)
    if ids.has_duplicates:
        raise InputError(f"these tips appear twice: {listed(ids[ids.duplicated()])}", where=name)
    if len(ids) > MOST_GENOMES:
        raise InputError(f"a tree may have {MOST_GENOMES:,} tips, not {len(ids):,}", where=name)
    return pd.DataFrame(patristic(parents, lengths, list(tips)), ids, ids, copy=False)


def patristic(parents: list[int], lengths: list[float], tips: list[int]) -> np.ndarray:
    """Distances between `tips`. Nodes are numbered depth first, from the root at 0."""
    depth = np.zeros(len(parents))
    for node in range(1, len(parents)):
        depth[node] = depth[parents[node]] + lengths[node]
    # The tips under a node are a run that starts at `first`.
    first, below = np.searchsorted(tips, np.arange(len(parents))), np.zeros(len(parents), int)
    below[tips] = 1
    for node in range(len(parents) - 1, 0, -1):
        below[parents[node]] += below[node]
    tip_depth, distances = depth[tips], np.zeros((len(tips), len(tips)))
    for node, parent in enumerate(parents[1:], start=1):
        own, earlier = (
            slice(first[node], first[node] + below[node]),
            slice(first[parent], first[node]),
        )
        apart = (tip_depth[own, None] - depth[parent]) + (tip_depth[earlier] - depth[parent])
        distances[own, earlier], distances[earlier, own] = apart, apart.T
    # Neighbour joining can leave branches a little under zero.
    return np.maximum(distances, 0, out=distances)


def _parse(text: str, name: str) -> tuple[list[int], list[float], dict[int, str]]:
    parents, lengths, tips = [-1], [0.0], dict[int, str]()
    node, previous = 0, ""
    for match in _TOKEN.finditer(text):
        token, problem = match[0].strip(), ""
        if not token or (token[0] == "[" and token[-1] == "]"):
            continue
        if previous == ";":
            problem = "there is more than one tree"
        elif token in "),:" and previous in ("(", ","):
            problem = "a tip has no name"
        elif token in ")," and node == 0:
            problem = f'"{token}" is outside all brackets; is this Newick?'
        elif token in ")," and np.isnan(lengths[node]):
            problem = "a branch has no length" + (f' (at "{tips[node]}")' if node in tips else "")
        elif token in "(,":
            parents.append(node if token == "(" else parents[node])
            lengths.append(np.nan)
            node = len(parents) - 1
        elif token == ")":
            node = parents[node]
        elif previous == ":":
            if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", token):
                lengths[node] = float(token)
            else:
                problem = f'the branch length "{token}" is not a number'
        elif previous in ("(", ","):
            tips[node] = token[1:-1].replace("''", "'") if token[0] in "'\"" else token
        if problem:
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(problem, where=f"{name}:{line}")
        previous = token
    if node or len(tips) < 2:
        raise InputError("this is not a whole Newick tree with at least two tips", where=name)
    return parents, lengths, tips
