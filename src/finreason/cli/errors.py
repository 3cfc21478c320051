"""Bad input ends a command with its message, and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from finreason.errors import InputError


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {printable(str(error))}", err=True)
        raise typer.Exit(1) from error


def printable(text: str) -> str:
    """A report's text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
