"""Results as terminal tables and pages."""
