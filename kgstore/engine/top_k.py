"""The few highest of many scores, in two quick passes."""

import numpy as np

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import inlined, kernel

BLOCK = 32
GROUPS_PER_PLACE = 4  # with so many, few of the highest scores share a group


@kernel
def find_top_k(scores: Floats, values: Floats, places: Ints) -> None:
    """Fill each row of `values` with that row's highest scores, best first, and of `places` too."""
    count = values.shape[1]
    peaks = np.empty(max(GROUPS_PER_PLACE * count, BLOCK), np.float32)
    for row in range(len(scores)):
        own, best, at = scores[row], values[row], places[row]
        best[:] = _floor(own, count, peaks)
        at[:] = 0
        for start in range(0, len(own), BLOCK):
            block, floor, above = own[start : start + BLOCK], best[count - 1], False
            for i in range(len(block)):  # no branch, so that it is vectorised
                above |= block[i] > floor
            for i in range(len(block) if above else 0):
                score = block[i]
                if score > best[count - 1]:
                    place = count - 1
                    while place > 0 and best[place - 1] < score:
                        best[place], at[place] = best[place - 1], at[place - 1]
                        place -= 1
                    best[place], at[place] = score, start + i


@inlined
def _floor(scores: Floats, count: int, peaks: Floats) -> np.float32:
    """A value that `count` scores pass, or else -inf. It is just under so many groups' peaks."""
    peaks[:] = -np.inf
    for start in range(0, len(scores), len(peaks)):
        part = scores[start : start + len(peaks)]
        for i in range(len(part)):
            peaks[i] = part[i] if part[i] > peaks[i] else peaks[i]
    lowest = np.partition(peaks, len(peaks) - count)[len(peaks) - count]
    return np.float32(np.nextafter(lowest, np.float32(-np.inf)))
