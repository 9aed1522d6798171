"""Publish a corpus, and put the text back into one that was published without it."""
