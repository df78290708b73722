"""Help in the usual notation, `DATA...` and `--output PATH`, where typer would show Python's types."""

import re
from itertools import pairwise
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

_RAY_ADDRESS = re.compile(r"auto|local|\w+://.+|[^/\\]+:\d+")
_TYPE_NAMES = {"path": "PATH", "int": "N", "float": "NUMBER"}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--ray` may go without its address, which typer cannot express."""
        for place, (word, following) in enumerate(pairwise([*args, ""])):
            if word == "--ray" and not _RAY_ADDRESS.fullmatch(following):
                args = [*args[:place], "--ray=local", *args[place + 1 :]]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if isinstance(param, TyperArgument))
        return ["[OPTIONS]", *map(_name, arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, TyperArgument):
                sections["Arguments"].append((_name(param), param.help or ""))
            elif isinstance(param, TyperOption) and (record := param.get_help_record(ctx)):
                names, typed, type_name = record[0].partition(" <")
                value = next((name for key, name in _TYPE_NAMES.items() if key in type_name.lower()), "TEXT")
                sections["Options"].append((f"{names} {value}" if typed else names, record[1]))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def _name(argument: TyperArgument) -> str:
    return argument.metavar or str(argument.name).upper()
