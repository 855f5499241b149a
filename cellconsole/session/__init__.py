"""The record of a session: its events, their log, the state computed from them, and the secret order."""
