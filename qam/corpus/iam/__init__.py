"""From the published IAM corpus to a corpus of QAM's shape."""
