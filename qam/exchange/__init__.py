"""The formats of other programs: brat, xAIF and flat tables."""
