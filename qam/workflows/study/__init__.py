"""From many documents to tables, and from those to the figures of a study."""
