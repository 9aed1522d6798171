"""Find the documents in files, folders and tables, and add them to a corpus."""
