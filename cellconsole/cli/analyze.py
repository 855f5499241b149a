"""`cellconsole analyze`."""

import typer

app = typer.Typer()
