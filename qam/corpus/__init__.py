"""Corpora in QAM's format: reading, building, checking and splitting."""
