"""The experiment grid, and the tables that come from its records."""
