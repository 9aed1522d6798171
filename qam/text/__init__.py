"""From a file to prose as a reader sees it, and from prose to sentences."""
