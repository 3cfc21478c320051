"""The command line. Commands import no model library until they need one."""

import typer

from finreason.cli.ask import ask
from finreason.cli.init import init
from finreason.cli.predict import predict
from finreason.cli.score import score

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (ask, predict, score, init):
    app.command()(command)


@app.callback()
def main() -> None:
    """Numerical questions about financial reports."""
