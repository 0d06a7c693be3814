"""A sketch of who is in each group."""

from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.design.sketch import sample_hashes, sketch


def membership(grouping: Grouping) -> dict[str, list[int]]:
    hashes = sample_hashes(grouping.labels.index, grouping.values)
    return {name: sketch(hashes[grouping.codes == i]) for i, name in enumerate(grouping.names)}
