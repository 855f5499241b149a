"""`cellconsole grades`."""

import typer

app = typer.Typer()
