"""What every system builds on: machines, backbones, recipes, stored runs, and the interface for prediction."""
