import re

import pytest

from spanloom.cli import app


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_help_shows_no_python_types(cli, command):
    shown = cli(command, "--help").out
    assert "Options:" in shown
    assert not re.search(r"<\w+[>\[]|\{[A-Z]", shown)


def test_arguments_are_in_the_usual_notation(cli):
    shown = cli("tag", "--help").out
    assert shown.startswith("Usage: spanloom tag [OPTIONS] MODEL [INPUT]...\n")
    assert "--text TEXT" in shown
