"""`verify`: checking a session, a bundle or an archive."""
