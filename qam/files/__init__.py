"""Text and tables as people save them, and writes that never leave half a file."""
