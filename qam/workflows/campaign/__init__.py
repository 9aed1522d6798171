"""The commands of a campaign in which a model may take part."""
