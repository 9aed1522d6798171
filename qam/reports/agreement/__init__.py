"""The report of `qam iaa`."""
