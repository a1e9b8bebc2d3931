"""Excel's and OpenDocument's workbooks. People lay out a sheet as they do a text table."""

import csv
import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from smisum.core.errors import InputError, damaged, listing, suggest
from smisum.data.columns import Roles, find_column
from smisum.data.source import Content
from smisum.data.tables import Table
from smisum.data.text_tables import read_table


def read_spreadsheet(content: Content, name: str, roles: Roles) -> Table:
    try:
        with content.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(
                title, load_merged_cells=b"opendocument" not in content.head
            )
            for title in book.sheet_names
        }
    except CalamineError as error:
        if "password" in str(error).lower():
            raise InputError(f"{name}: it has a password. Save it without one.") from None
        raise damaged(name) from error
    filled = [title for title, sheet in sheets.items() if sheet.height] or [*sheets][:1]
    if (asked := roles.columns.sheet) is None and len(filled) > 1:
        raise InputError(
            f"{name}: it has the sheets {listing(filled)}. {content.source.how_to_choose('sheet')}"
        )
    if (title := find_column(asked or filled[0], sheets)) is None:
        raise InputError(f"{name}: there is no sheet {asked!r}. {suggest(asked or '', sheets)}")
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(_rows(sheets[title]))
    return read_table(content.replaced(text.getvalue().encode()), name, roles, ",")


def _rows(sheet: Any) -> list[list[Any]]:
    # A sheet keeps every number as a float.
    rows = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A cell that is merged down a column is the value of each of those rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows
