"""Results that are only printed."""
