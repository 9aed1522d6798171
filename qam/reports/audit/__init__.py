"""The report of `qam audit`."""
