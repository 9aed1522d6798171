"""QuadTAG: the only layer that imports torch."""
