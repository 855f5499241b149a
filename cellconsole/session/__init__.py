"""The record of a session: events, their log, the state that they fold to, and the secret order."""
