"""The `spanloom` command. Each subcommand parses, calls the library and prints."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from spanloom import guard
from spanloom.cli import (
    annotate,
    audit,
    check,
    compare,
    convert,
    demo,
    discover,
    distill,
    drift,
    evaluate,
    info,
    label,
    mask,
    merge,
    optimize,
    pretrain,
    select,
    serve,
    split,
    tag,
    train,
    vectors,
)
from spanloom.cli.usage import Command
from spanloom.errors import SpanloomError, SpanloomWarning
from spanloom.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    train.train,
    tag.tag,
    mask.mask,
    label.label,
    evaluate.evaluate,
    evaluate.score,
    convert.convert,
    check.check,
    split.split,
    compare.compare,
    info.info,
    vectors.vectors,
    annotate.annotate,
    discover.discover,
    pretrain.pretrain,
    distill.distill,
    optimize.optimize,
    audit.audit,
    merge.merge,
    select.select,
    drift.drift,
    serve.serve,
):
    app.command(cls=Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"spanloom {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Named entity recognition and sequence labelling, Chinese first."""


def main(arguments: list[str] | None = None) -> None:
    # The libraries' imports make many objects and no garbage. Collecting takes a quarter of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that lacks Chinese shows escapes, and goes on
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(action="always", category=SpanloomWarning):
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        try:
            with guard.command():
                guard.will_write(sys.stdout)
                app(arguments, prog_name="spanloom")
        except SpanloomError as error:
            _fail(str(error))
        except ModuleNotFoundError as error:
            _fail(
                f"this command needs {error.name}. For the full install, run `pip install .` in the checkout."
            )
        except OSError as error:
            _fail(f"{error.filename2 or error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)
