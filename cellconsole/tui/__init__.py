"""Textual screens and widgets. They draw what they are given and pass keys on."""
