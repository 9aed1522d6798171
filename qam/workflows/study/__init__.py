"""Extraction from many documents."""
