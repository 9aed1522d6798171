"""Extraction scores and agreement statistics."""
