"""The prose of web pages, Word files and PDFs."""
