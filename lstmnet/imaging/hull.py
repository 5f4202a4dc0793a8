"""Convex hulls. SciPy has them too, but takes longer to import than a page takes to read."""

from collections.abc import Iterable, Sequence


def convex_chain(points: Iterable[Sequence[float]]) -> list[tuple[float, float]]:
    """The corners on one side of the hull of `points`, which are x and y, sorted along an axis.

    Reversed points give the other side.
    """
    chain: list[tuple[float, float]] = []
    for x, y in points:
        while len(chain) > 1:
            (x0, y0), (x1, y1) = chain[-2:]
            if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                break
            chain.pop()
        chain.append((x, y))
    return chain
