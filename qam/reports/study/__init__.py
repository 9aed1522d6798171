"""The report of a study: shares, groups, form letters and points."""
