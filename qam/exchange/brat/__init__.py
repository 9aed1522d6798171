"""brat's standoff files, in both directions."""
