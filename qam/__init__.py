"""Argument quadruplet extraction."""
