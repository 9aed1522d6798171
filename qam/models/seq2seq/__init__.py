"""QuadTAG and its two halves, which read a window with T5."""
