"""Agreement from a workspace, corpora or tables."""
