"""kgstore finds the edges that a knowledge graph is missing."""

import os

__version__ = "0.1.0"

# torch, DGL, numba and LightGBM each bring a copy of OpenMP, and copies that spin while they wait
# starve each other. They read these settings when they are first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
