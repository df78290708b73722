"""Adding columns to a copy of a workbook.

Loading and saving with openpyxl would drop the results of formulas, shapes, and much of a chart. So the
sheet's XML is edited in place, and every part that needs no change is copied as it is.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import count
from xml.etree.ElementTree import Element
from zipfile import ZIP_DEFLATED, ZipFile

from spanloom.errors import warn
from spanloom.formats.sheets.cells import AS_TEXT, Cell, OutputRow, Sheet, SheetRow, plain_value
from spanloom.formats.sheets.workbooks import ooxml, xlsx
from spanloom.formats.sheets.workbooks.ooxml import add_child, bounds, children, grandchildren
from spanloom.formats.writing import Writing
from spanloom.guard import command, will_read
from spanloom.text.doc import Doc

_CONTENT_TYPES = "[Content_Types].xml"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
# By a piece of the part's name. An .xlsx file may hold no macros, and any change voids a signature.
_DROPPED = {"vbaProject": "macros", "vbaData": "macros", "_xmlsignatures/": "digital signature"}
_FORMAT_IDS = {AS_TEXT: 49}  # the built-in number formats that our cells use; 0 is General


def sheet_to_copy(docs: Sequence[Doc], language: str) -> Sheet | None:
    """The sheet that these records were read from, if they still match it row for row and cell for cell.

    Otherwise a copy of the workbook would bring back what the caller has removed or changed.
    """
    rows = [doc.source for doc in docs if isinstance(doc.source, SheetRow) and doc.source.sheet.worksheet]
    if not rows or not (worksheet := (sheet := rows[0].sheet).worksheet):
        return None
    lines = [row.line for row in rows if row.sheet is sheet]
    if not (len(docs) == len(lines) == sheet.records and lines == sorted(set(lines))):
        cause = "the records are not the rows of one sheet, one for one"
    elif not all(map(_is_unchanged, docs, rows)):
        cause = "the records' texts or meta have changed"
    elif sheet.language not in (None, language):
        cause = "the columns that were added to it are in another language"
    elif not worksheet.path.is_file() or xlsx.file_version(worksheet.path) != worksheet.version:
        cause = "it has changed since it was read"
    else:
        return sheet
    warn(f"wrote a new workbook, without the other sheets, formulas and styles of {rows[0].file}: {cause}.")
    return None


def _is_unchanged(doc: Doc, row: SheetRow) -> bool:
    return all(
        doc.text == cell.shown if key == "text" else plain_value(doc.meta.get(key, ...)) == cell.value
        for key, cell in row.cells.items()
    )


@command()
def write(sheet: Sheet, added: Mapping[int, OutputRow], writing: Writing) -> None:
    """`added` has the new cells of each line, the header's among them."""
    assert sheet.worksheet
    will_read(sheet.worksheet.path)
    with ZipFile(sheet.worksheet.path) as source:
        parts = _edited_parts(source, sheet, sheet.worksheet.name, added)
        dropped = {name: what for name in source.namelist() if (what := _dropped(name))}
        parts |= _as_plain_xlsx(source, dropped)
        with xlsx.output_file(writing) as file, ZipFile(file, "w", ZIP_DEFLATED) as copy:
            for name in dict.fromkeys(source.namelist()):
                if name in parts:
                    copy.writestr(name, ooxml.serialized(parts[name]))
                elif name not in dropped:
                    with source.open(name) as old, copy.open(name, "w") as new:
                        shutil.copyfileobj(old, new)
    if dropped:
        what = " and ".join(dict.fromkeys(dropped.values()))
        warn(f"the copy of {sheet.worksheet.path.name} cannot keep its {what}.")


def _edited_parts(
    source: ZipFile, sheet: Sheet, name: str, added: Mapping[int, OutputRow]
) -> dict[str, Element]:
    part = ooxml.sheet_part(source, name)
    root, headings = ooxml.parse(source, part), added[sheet.header_line].cells
    rows = {line: (row, _cells(row)) for line, row in ooxml.numbered_rows(root)}
    tables = {path: ooxml.parse(source, path) for path in ooxml.related(source, part, "table").values()}
    stylesheets = ooxml.related(source, ooxml.workbook_part(source), "styles").values()
    parts = {path: ooxml.parse(source, path) for path in stylesheets}
    styles = _Styles(next(iter(parts.values()), Element("styleSheet")))

    last = max(at for _, cells in rows.values() for at, cell in cells.items() if len(cell))
    first = _first_free_column(root, list(tables.values()), sheet, last)
    fresh = count(first)  # a column that we wrote earlier is written again where it stands
    ours = sheet.our_columns
    columns = [ours[cell.text] if cell.text in ours else next(fresh) for cell in headings]
    new = {column: cell.text for column, cell in zip(columns, headings, strict=True) if column >= first}
    xlsx.check_size(max(added), max(columns) + 1)

    styled = [cell.get("s", "0") for cell in rows[sheet.header_line][1].values() if len(cell)]
    heading_style = styled[-1] if styled else "0"
    totals = {bounds(t.attrib["ref"]).bottom for t in tables.values() if t.get("totalsRowCount") == "1"}
    for line, output in added.items():
        if line in totals:
            continue  # a table declares all that its row of totals holds
        row, cells = rows[line]
        others = [child for child in row if ooxml.local_name(child.tag) != "c"]
        for column, cell in zip(columns, output.cells, strict=True):
            style = heading_style if line == sheet.header_line else styles.index(cell, output.marked)
            cells[column] = _add_cell(row, f"{_letter(column)}{line}", cell, style)
        row[:] = [*(cells[column] for column in sorted(cells)), *others]
        row.attrib.pop("spans", None)  # a hint of which columns the row has

    if new:
        sample = list(added.values())[:100]
        widths = [xlsx.column_width([row.cells[at] for row in sample]) for at in range(len(columns))]
        _set_widths(root, {at: width for at, width in zip(columns, widths, strict=True) if at in new})
        _extend_ranges(root, list(tables.values()), sheet.header_line, first, new)
        parts |= _extend_filter_name(source, name, max(new))
    return parts | tables | {part: root}


def _cells(row: Element) -> dict[int, Element]:
    """By column, from 0."""
    cells, column = {}, -1
    for cell in children(row, "c"):
        column = bounds(cell.attrib["r"])[0] if "r" in cell.attrib else column + 1
        cells[column] = cell
    return cells


def _first_free_column(root: Element, tables: Sequence[Element], sheet: Sheet, last: int) -> int:
    """Past the last column with a value, and past merged cells, tables and hidden columns there."""
    ranges = [bounds(e.attrib["ref"]) for e in [*grandchildren(root, "mergeCells", "mergeCell"), *tables]]
    first = max([last, *(right for _, _, right, bottom in ranges if bottom >= sheet.header_line)]) + 1
    hidden = sheet.worksheet.hidden_columns if sheet.worksheet else ()
    # People hide all the unused columns to tidy a sheet, and then some must be shown again.
    return next((column for column in range(first, ooxml.MAX_COLUMNS) if column not in hidden), first)


def _add_cell(row: Element, reference: str, cell: Cell, style: str) -> Element:
    element = add_child(row, "c", r=reference, s=style)
    if type(cell.value) in (int, float) and xlsx.is_native(cell.value):
        add_child(element, "v").text = repr(cell.value)
    elif cell.value is not None:  # as a string of its own, which is never taken for a formula
        element.set("t", "inlineStr")
        text = add_child(add_child(element, "is"), "t", **{"xml:space": "preserve"})
        text.text = xlsx.escaped(cell.text)
    return element


class _Styles:
    """The styles of our cells, which are appended to the workbook's own."""

    def __init__(self, root: Element) -> None:
        self._lists = [*children(root, "cellXfs"), *children(root, "fills")]
        self._indexes: dict[tuple[int, bool], str] = {}

    def index(self, cell: Cell, marked: bool) -> str:
        if len(self._lists) != 2:
            return "0"
        if (key := (_FORMAT_IDS.get(cell.format, 0), marked)) not in self._indexes:
            self._indexes[key] = self._append(*key)
        return self._indexes[key]

    def _append(self, number_format: int, marked: bool) -> str:
        formats, fills = self._lists
        if marked:
            pattern = add_child(add_child(fills, "fill"), "patternFill", patternType="solid")
            add_child(pattern, "fgColor", rgb=xlsx.AMBER)
        fill = len(fills) - 1 if marked else 0
        ids = {"numFmtId": number_format, "fontId": 0, "fillId": fill, "borderId": 0}
        style = add_child(formats, "xf", **ids, applyNumberFormat=1, applyFill=1, applyProtection=1)
        add_child(style, "protection", locked=0)  # so that a protected sheet can be corrected
        for each in self._lists:
            each.set("count", str(len(each)))
        return str(len(formats) - 1)


def _set_widths(root: Element, widths: Mapping[int, int]) -> None:
    """The new columns are neighbours. Ranges of columns may not overlap, so any that has them is cut."""
    if not children(root, "cols"):
        created = add_child(root, "cols")
        root.remove(created)
        root.insert(list(root).index(children(root, "sheetData")[0]), created)
    cols = children(root, "cols")[0]
    old, cols[:] = list(cols), []
    for col in old:
        had = ooxml.column_range(col.attrib)
        left = range(had.start, min(had.stop, min(widths)))
        right = range(max(had.start, max(widths) + 1), had.stop)
        for part in filter(None, (left, right)):
            cols.append(piece := deepcopy(col))
            piece.attrib.update(min=str(part.start + 1), max=str(part.stop))
    for column, width in widths.items():
        add_child(cols, "col", min=column + 1, max=column + 1, width=width, customWidth=1)
    cols[:] = sorted(cols, key=lambda col: int(col.attrib["min"]))


def _extend_ranges(
    root: Element, tables: Sequence[Element], header: int, first: int, new: Mapping[int, str]
) -> None:
    """A filter or a table sorts only its own columns, and would part the texts from their labels."""
    widened = [*children(root, "dimension"), *children(root, "autoFilter")]
    for table in tables:
        _, top, right, _ = bounds(table.attrib["ref"])
        plain = table.get("headerRowCount") != "0" and table.get("tableType", "worksheet") == "worksheet"
        if plain and (top, right) == (header, first - 1):
            widened += [table, *children(table, "autoFilter")]
            (columns,) = children(table, "tableColumns")
            ids = count(max(int(column.attrib["id"]) for column in columns) + 1)
            for heading in new.values():
                add_child(columns, "tableColumn", id=next(ids), name=xlsx.escaped(heading))
            columns.set("count", str(len(columns)))
    sorts = [each for parent in (root, *widened) for each in children(parent, "sortState")]
    for element in (*widened, *sorts):
        if "ref" in element.attrib:
            left, top, right, bottom = bounds(element.attrib["ref"])
            element.set("ref", f"{_letter(left)}{top}:{_letter(max(right, *new))}{bottom}")


def _extend_filter_name(source: ZipFile, sheet: str, last: int) -> dict[str, Element]:
    """A filter's range is stored a second time as a hidden name, and LibreOffice goes by that."""
    root = ooxml.parse(source, part := ooxml.workbook_part(source))
    index = [each.get("name") for each in grandchildren(root, "sheets", "sheet")].index(sheet)
    for name in grandchildren(root, "definedNames", "definedName"):
        its_own = (name.get("name"), name.get("localSheetId")) == ("_xlnm._FilterDatabase", str(index))
        if its_own and (match := re.fullmatch(r"(.*!)([$A-Z\d:]+)", name.text or "")):
            left, top, right, bottom = bounds(match[2])
            name.text = f"{match[1]}${_letter(left)}${top}:${_letter(max(right, last))}${bottom}"
            return {part: root}
    return {}


def _as_plain_xlsx(source: ZipFile, dropped: Mapping[str, str]) -> dict[str, Element]:
    """The lists of parts, without the `dropped`, and with the type of an .xlsx for an .xlsm or a template."""
    workbook = ooxml.workbook_part(source)
    names = [_CONTENT_TYPES, *(map(ooxml.relationships_part, ("", workbook)) if dropped else ())]
    lists = {name: ooxml.parse(source, name) for name in names}
    for root in lists.values():
        root[:] = [e for e in root if not _dropped(e.get("PartName", e.get("Target", "")))]
    for entry in lists[_CONTENT_TYPES]:
        if entry.get("PartName") == f"/{workbook}":
            entry.set("ContentType", _XLSX)
    return lists


def _dropped(part: str) -> str | None:
    return next((what for key, what in _DROPPED.items() if key in part), None)


def _letter(column: int) -> str:
    from openpyxl.utils import get_column_letter

    return get_column_letter(column + 1)
