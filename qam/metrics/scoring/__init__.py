"""Predictions against gold: `files` reads them, `cases` lines them up, and `scores` counts."""
