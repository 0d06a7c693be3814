"""Newick trees."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.data.trees import Tree
from reaudit.errors import InputError, listed
from reaudit.readers.genomes.lines import lines

_TOKEN = re.compile(r"\[[^\]]*\]|'(?:[^']|'')*'|\"[^\"]*\"|[(),:;]|[^(),:;\[']+|.")
_LENGTH = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_newick(path: Path, name: str) -> Tree:
    """Underscores in names are kept, and branches need no lengths."""
    parents, lengths, tips = _parse("".join(lines(path, name)), name)
    ids = pd.Index(list(tips.values()), dtype=str)
    if ids.has_duplicates:
        raise InputError(f"these tips appear twice: {listed(ids[ids.duplicated()])}", where=name)
    return Tree(np.array(parents), np.array(lengths), np.array(list(tips)), ids, name)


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
        elif token in "(,":
            parents.append(node if token == "(" else parents[node])
            lengths.append(np.nan)
            node = len(parents) - 1
        elif token == ")":
            node = parents[node]
        elif previous == ":":
            if _LENGTH.fullmatch(token):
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
