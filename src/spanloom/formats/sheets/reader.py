"""CSV, TSV and workbooks: telling a sheet from other files, and finding its header."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from spanloom.errors import SpanloomError, quote, some, unknown
from spanloom.formats.columns.layout import looks_like_columns
from spanloom.formats.json.records import is_json
from spanloom.formats.reading import Line, Reading
from spanloom.formats.sheets import delimited
from spanloom.formats.sheets.cells import Cells, NumberedRow, is_blank
from spanloom.formats.sheets.delimited import HEADER_WITHIN
from spanloom.formats.sheets.json_cells import parsed
from spanloom.formats.sheets.merged import filled_down, whole_header
from spanloom.formats.sheets.records import records
from spanloom.formats.sheets.reserved import NOTES
from spanloom.formats.sheets.rows import Header, columns_named
from spanloom.formats.sheets.workbooks import xlsx
from spanloom.text.doc import Doc

_TEXT_HEADINGS = ("text", "文本")


def is_sheet(reading: Reading, surely: bool = False) -> bool:
    """Whether the file is a sheet. With `surely`, a .csv suffix or a regular shape is not enough."""
    if xlsx.is_workbook(reading):
        return True
    options, suffix = reading.options, reading.suffix
    if options.names_columns or is_json(reading):
        return False
    top: list[Cells] = []
    with suppress(SpanloomError):  # quotation marks that do not pair up, as in any prose
        top.extend(cells for _, cells in islice(_csv_rows(reading, reading.head), HEADER_WITHIN) if cells)
    header = next(filter(partial(_text_columns, reading), top), ())
    with_json = sum(any(parsed(cell.text) for cell in cells) for cells in top if header[1:])
    nested = 2 * with_json >= len(top) - 1 > 0
    if header and (options.text_column or columns_named(header, NOTES) or nested):
        return True
    meant = suffix in (".csv", ".tsv") or (options.text_column and suffix in (".txt", ""))
    # In a file of another name, only a regular table of several columns is evidence enough.
    regular = len(header) > 1 and len(top) > 1 and all(len(cells) == len(header) for cells in top)
    return bool(meant or regular) and not surely and not looks_like_columns(reading)


def read_sheet(reading: Reading) -> Iterator[Doc]:
    if xlsx.is_workbook(reading):
        with xlsx.opened(reading) as book:
            if name := _chosen_sheet(reading, book):
                worksheet, merges = book.layout(name)
                rows = filled_down(book.rows(name), merges)
                if header := _header(reading, rows):
                    others = [sheet for sheet in book.sheets if sheet != name]
                    header = whole_header(
                        replace(header, worksheet=worksheet, other_sheets=others), rows, merges
                    )
                    yield from records(reading, header, rows)
        return
    rows = _csv_rows(reading, reading.lines())
    if header := _header(reading, rows):
        rows = _checked_width(reading, header, rows)
        if columns_named(header.cells, NOTES):
            header = header.mapped(delimited.unescape_formula)
            rows = ((line, list(map(delimited.unescape_formula, cells))) for line, cells in rows)
        yield from records(reading, header, rows)


def _csv_rows(reading: Reading, lines: Iterable[Line]) -> Iterator[NumberedRow]:
    dialect = delimited.dialect(reading, lambda cells: bool(_text_columns(reading, cells)))
    return delimited.rows(reading, lines, *dialect)


def _text_columns(reading: Reading, cells: Cells) -> list[int]:
    names = [reading.options.text_column] if reading.options.text_column else _TEXT_HEADINGS
    return next(filter(None, (columns_named(cells, name) for name in names)), [])


def _chosen_sheet(reading: Reading, book: xlsx.Workbook | xlsx.OtherWorkbook) -> str:
    """The sheet that was named, or else the only one that has the text column."""
    if name := reading.options.sheet:
        if same := [sheet for sheet in book.sheets if sheet.strip().casefold() == name.strip().casefold()]:
            return same[0]
        raise SpanloomError(f"{reading.name}: {unknown('sheet', name, book.sheets)}")
    filled, fitting = [], []
    for sheet in book.sheets:
        top = list(islice(book.rows(sheet, quiet=True), HEADER_WITHIN))
        if not all(is_blank(cells) for _, cells in top) or len(top) == HEADER_WITHIN:
            filled.append(sheet)
        if any(_text_columns(reading, cells) for _, cells in top):
            fitting.append(sheet)
    if len(fitting) > 1:
        raise SpanloomError(
            f"{reading.name}: the sheets {some(fitting)} all have the text column. Choose one with --sheet."
        )
    return next(chain(fitting, filled), "")


def _header(reading: Reading, rows: Iterator[NumberedRow]) -> Header | None:
    """Take rows up to the one that names the text column. `None` for an empty sheet."""
    above: list[NumberedRow] = []
    for line, cells in islice(rows, HEADER_WITHIN):
        if len(found := _text_columns(reading, cells)) > 1:
            numbers, name = some([column + 1 for column in found]), quote(cells[found[0]].text)
            raise reading.error(line, f"columns {numbers} are all headed {name}. Rename all but the text's.")
        if found:
            return Header(line, cells, found[0], [cells for _, cells in above])
        above.append((line, cells))
    if all(is_blank(cells) for _, cells in chain(above, rows)):
        return None
    raise _no_text_column(reading, above)


def _no_text_column(reading: Reading, top: Sequence[NumberedRow]) -> SpanloomError:
    line, cells = max(top[:10], key=lambda row: sum(cell.value is not None for cell in row[1]))
    headings = some([quote(cell.text, 20) for cell in cells if cell.text.strip()], 30) or "none"
    return reading.error(
        line,
        f"no column is headed {quote(reading.options.text_column or _TEXT_HEADINGS[0])}; the headings are "
        f"{headings}. Name the column of texts with --text-column. If there is no header, add one, "
        "or pass --from text for a text on each line.",
    )


def _checked_width(reading: Reading, header: Header, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """A cell too many in a CSV row means that a bare separator has cut a text in two."""
    for line, cells in rows:
        if is_blank(cells[len(header.cells) :]):
            yield line, cells[: len(header.cells)]
        else:
            sizes = f"the row has {len(cells)} cells and the header {len(header.cells)}"
            remedy = "Put a cell that holds the separator in quotation marks, or add the missing heading."
            reading.fault("bad record", line, f"{sizes}. {remedy}")
