"""Telling our columns from the user's in a sheet whose headings we wrote in Chinese."""

from collections.abc import Sequence
from dataclasses import replace

from spanloom.formats.reading import Reading
from spanloom.formats.sheets.reserved import HEADINGS, SPAN_COLUMNS, normalized_heading
from spanloom.formats.sheets.rows import DataRow, Header, columns_named
from spanloom.formats.spans import whole_number
from spanloom.language import say
from spanloom.rules.values.fields import FIELDS


def with_translations(reading: Reading, header: Header, rows: Sequence[DataRow]) -> Header:
    """The header, knowing which of its headings are ours. A heading alone never shows that."""
    for noted in {tuple(row.notes[HEADINGS].items()): None for row in rows if HEADINGS in row.notes}:
        # Rows may have been pasted in from a sheet in another language.
        if any(columns_named(header.cells, heading) for _, heading in noted):
            header = replace(header, translated=dict(noted) | dict(header.translated))
    if reading.options.label_columns is not None or any(row.notes for row in rows):
        return header
    # The notes may have been deleted. A row for each span then shows itself by offsets that fit.
    names = [*map(say, SPAN_COLUMNS), *map(normalized_heading, FIELDS)]
    chinese = replace(header, translated={name: name.zh for name in names})
    label, span, start, end, _ = map(chinese.ours, SPAN_COLUMNS)
    if None in (label, span, start, end):
        return header
    fit = [
        row[span].text == row.text[whole_number(row[start].number) : whole_number(row[end].number)]
        for row in rows
        if row[span].text
    ]
    return chinese if 2 * sum(fit) > len(fit) else header
