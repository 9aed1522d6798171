"""The two paths of `qam demo`."""
