"""The one training loop, and what it reads and stores: data, recipes and runs."""
