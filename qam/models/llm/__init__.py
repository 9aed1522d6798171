"""A language model behind a server, as one more predictor."""
