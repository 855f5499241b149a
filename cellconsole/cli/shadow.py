"""`cellconsole shadow`."""

import typer

app = typer.Typer()
