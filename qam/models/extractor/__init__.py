"""The extractor that ships: a reader judges each sentence, and a linker joins claims to evidence."""
