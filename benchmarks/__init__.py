"""Speed, memory and quality, each beside its baseline."""
