"""The few highest of many scores, in one pass."""

import numpy as np

from kgstore.adjacency import Floats, Ints
from kgstore.engine.compiled import kernel

BLOCK = 32


@kernel
def find_top_k(scores: Floats, values: Floats, places: Ints) -> None:
    """Fill each row of `values` with that row's highest scores, best first, and of `places` too."""
    count = values.shape[1]
    for row in range(len(scores)):
        own, best, at = scores[row], values[row], places[row]
        best[:] = -np.inf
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
