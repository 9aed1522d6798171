"""Keeps each person to their own project. It runs inside Label Studio, in that program's environment."""
