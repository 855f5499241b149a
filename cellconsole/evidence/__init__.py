"""What others check a session by."""
