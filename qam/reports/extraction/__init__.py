"""The pages of `qam extract`."""
