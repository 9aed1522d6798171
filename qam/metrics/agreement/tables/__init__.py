"""Ratings from tables as people keep them. docs/agreement.md prints the rules.

`sources` finds the tables, `layouts` says who gave which label, `items` says what the labels are of, and `reading`
puts the three together.
"""
