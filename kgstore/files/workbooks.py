"""Excel and OpenDocument workbooks, each sheet as a table."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.files.delimited import TextTable
from kgstore.files.options import ReadOptions
from kgstore.files.streams import extension, open_bytes, require_modest
from kgstore.files.table import Table, option, question, quoted
from kgstore.limits import machine_memory

EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_BASE_MEMORY, _MEMORY_PER_BYTE = 500_000_000, 100  # of the packed file
_CONVERTER = Path(__file__).with_name("workbook_to_csv.py")


def workbook_tables(path: Path, wanted: Sequence[str]) -> Iterator[Table]:
    """Two cells far apart make the parser ask for terabytes, so it runs apart, under a cap."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with (
            open_bytes(path) as stream,
            (copy := folder / f"book{extension(path)}").open("wb") as out,
        ):
            shutil.copyfileobj(stream, out)
        size = copy.stat().st_size
        try:
            with zipfile.ZipFile(copy) as archive:
                require_modest(path, size, sum(own.file_size for own in archive.infolist()))
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            pass  # an .xls is no archive, and the parser reports a damaged one
        cap = min(_BASE_MEMORY + _MEMORY_PER_BYTE * size, machine_memory() // 2)
        command = [sys.executable, "-P", str(_CONVERTER), str(copy), str(cap), *wanted]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode < 0 or re.search("MemoryError|limit exceeded", done.stderr):
            raise KgstoreError(
                f"{path} expands past the limit of {cap / 1e9:.1f} GB. Delete any cells that lie "
                "far from the table, or save it as CSV."
            )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2].partition(": ")[2][:200]
            raise KgstoreError(
                f"{path}: unreadable workbook ({cause!r}). Save it again, or as CSV."
            )
        sheets = json.loads(done.stdout)
        for sheet in _chosen(path, sheets, wanted):
            name = f"{path}[{sheet}]" if len(sheets) > 1 else str(path)
            with (folder / f"{sheets.index(sheet)}.csv").open(encoding="utf-8", newline="") as text:
                table = TextTable(name, text, ReadOptions(separator=","))
                table.format, table.unit = "workbook", "row"
                yield table


def _chosen(path: Path, sheets: list[str], wanted: Sequence[str]) -> Sequence[str]:
    if not sheets:
        raise KgstoreError(f"{path}: the workbook is empty. Give one with a fact in each row.")
    if len(sheets) == 1:
        return sheets
    for sheet in set(wanted) - set(sheets):
        raise UnknownNameError(f"sheet in {path} called", sheet, sheets)
    if not wanted:
        answers = {option("sheet", sheets[0]): "to read only that one"}
        answers[" ".join(option("sheet", sheet) for sheet in sheets[:8])] = "to read several"
        raise KgstoreError(question(f"{path} has the sheets {quoted(sheets)}", (), answers))
    return wanted
