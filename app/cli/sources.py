"""Commands that build and check a study folder."""

import typer

commands = typer.Typer()
