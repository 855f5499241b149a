"""Commands and wiring. Heavy libraries are imported inside the commands, so that each starts quickly."""
