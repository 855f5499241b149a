"""The archive of an unblinded session."""
