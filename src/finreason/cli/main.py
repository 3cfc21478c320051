"""The command line. Commands import no model library until they need one."""

import typer

from finreason.cli.score import score

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(score)


@app.callback()
def main() -> None:
    """Numerical questions about financial reports."""
