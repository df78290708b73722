import json

import pytest

import spanloom


@pytest.fixture
def load(file):
    """Read text, bytes, or a list of records as JSON Lines."""

    def read(content, name="data.txt", **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
        return spanloom.read(file(content, name), **options)

    return read
