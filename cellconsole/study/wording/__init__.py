"""The sentences of every verdict. Screens, commands and reports take theirs from here."""
