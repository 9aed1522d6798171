"""How a document or an extraction shows itself: as HTML in a notebook, and as a table."""
