"""The reports of `qam evaluate` and `qam compare`."""
