"""`cellconsole screen`."""

import typer

app = typer.Typer()
