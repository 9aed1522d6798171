"""The sentence encoder, and the classifier and pipelines that are made of it."""
