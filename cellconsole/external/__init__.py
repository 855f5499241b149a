"""Results that came from elsewhere: `analyze`, `screen` and `shadow`."""
