"""Small helpers that every part uses: errors, files, text and the operating system."""
