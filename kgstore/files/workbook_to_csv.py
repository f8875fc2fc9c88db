"""A program: WORKBOOK BYTES [SHEET...] writes each filled sheet beside it, and prints their names.

It uses at most BYTES of memory. A hidden sheet is read only if it is named.
"""

import csv
import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _text(cell: object) -> object:
    """A spreadsheet keeps every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def main(path: Path, memory: int, wanted: list[str]) -> None:
    with suppress(ValueError):  # macOS sets no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    book, names = CalamineWorkbook.from_path(path), list[str]()
    for sheet in book.sheets_metadata:
        shown = sheet.visible == SheetVisibleEnum.Visible or sheet.name in wanted
        if shown and sheet.typ == SheetTypeEnum.WorkSheet:
            if not (cells := book.get_sheet_by_name(sheet.name)).height:
                continue
            with path.with_name(f"{len(names)}.csv").open("w", encoding="utf-8", newline="") as out:
                plain, quoted = csv.writer(out), csv.writer(out, quoting=csv.QUOTE_ALL)
                for row in cells.to_python(skip_empty_area=False):
                    # Only a cell on its own may be a comment.
                    (quoted if len(row) - row.count("") > 1 else plain).writerow(map(_text, row))
            names.append(sheet.name)
    print(json.dumps(names))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
