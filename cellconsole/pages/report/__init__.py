"""The report on a session, or on recorded trials."""
