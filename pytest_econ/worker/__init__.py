"""The side that collects and plays: an xdist worker, or the one process of a run without them."""
