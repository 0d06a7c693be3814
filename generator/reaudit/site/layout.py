"""Lay out a cluster of claims from left to right, each to the right of what it rests on."""

from dataclasses import dataclass
from statistics import fmean

from reaudit.report.reliance import Links

WIDTH, HEIGHT, _GAP_X, _GAP_Y = 224, 52, 56, 10


@dataclass(frozen=True)
class Layout:
    """`nodes` gives each claim's top left corner, and `edges` an SVG path to each dependant."""

    nodes: dict[str, tuple[int, int]]
    edges: list[tuple[str, str]]
    width: int
    height: int


def lay_out(cluster: list[str], links: Links) -> Layout:
    columns: dict[int, list[str]] = {}
    for name in cluster:
        columns.setdefault(links.depth[name], []).append(name)
    rows: dict[str, int] = {}
    passing: dict[int, set[int]] = {depth: set() for depth in columns}
    for depth, names in columns.items():
        wanted = {
            name: fmean([rows[other] for other in links.before[name]] or [0]) for name in names
        }
        row = -1
        for name in sorted(names, key=wanted.__getitem__):
            row = max(row + 1, int(wanted[name]))
            while row in passing[depth]:
                row += 1
            rows[name] = row
            # An edge that skips columns runs along its source's row, which is kept free for it.
            for crossed in range(
                depth + 1, max((links.depth[n] for n in links.after[name]), default=0)
            ):
                passing[crossed].add(row)
    nodes = {
        name: (links.depth[name] * (WIDTH + _GAP_X), rows[name] * (HEIGHT + _GAP_Y))
        for name in cluster
    }
    edges = [
        (other, _path(nodes[other], nodes[name]))
        for name in cluster
        for other in links.before[name]
    ]
    xs, ys = zip(*nodes.values(), strict=True)
    return Layout(nodes, edges, max(xs) + WIDTH, max(ys) + HEIGHT)


def _path(start: tuple[int, int], end: tuple[int, int]) -> str:
    y0, y1, x1 = start[1] + HEIGHT // 2, end[1] + HEIGHT // 2, end[0]
    bend = x1 - _GAP_X // 2
    return (
        f"M{start[0] + WIDTH} {y0}H{x1 - _GAP_X}C{bend} {y0} {bend} {y1} {x1} {y1}m-6 -4l6 4l-6 4"
    )
