"""Numbers and dates as people and spreadsheets write them, such as 1.234,5 and 31/12/2024."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from itertools import product

Written = dict[str, int | float | date]  # by its text

_DAYS = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d-%b-%y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_CURRENCY = re.compile(r"[$€£¥₹]\s?|\s?[$€£¥₹]")
_GROUPING = {".": ",'’ \u00a0\u202f", ",": ".'’ \u00a0\u202f"}  # by the decimal mark
_LONGEST = 40  # characters


def decimal_marks(columns: Iterable[Collection[str]]) -> str:
    """The marks that some column of numbers can only be read with. A file keeps to its own."""
    allowed = ([mark for mark in _GROUPING if _all_numbers(own, mark)] for own in columns)
    return "".join({marks[0] for marks in allowed if len(marks) == 1})


def may_be_thousands(texts: Collection[str]) -> bool:
    """Whether these decimals would also be whole numbers beside a decimal comma, as 54.000 is."""
    return any("." in text for text in texts) and _all_numbers(texts, ",")


def local_readings(texts: Collection[str], marks: str = "") -> list[Written]:
    """Each different way in which all of these texts can be read, with these decimal marks."""
    found = list[Written]()
    usable = texts and all(len(text) <= _LONGEST and re.search(r"\d", text) for text in texts)
    for read in _readers(marks or ".,") if usable else ():
        with suppress(ValueError):
            values = {text: read(text) for text in texts}
            found += [] if values in found else [values]
    return found


def _all_numbers(texts: Collection[str], decimal: str) -> bool:
    with suppress(ValueError):
        return bool([_number(text, decimal) for text in texts])
    return False


def _readers(marks: str) -> Iterator[Callable[[str], int | float | date]]:
    yield from (partial(_number, decimal=mark) for mark in sorted(marks, reverse=True))
    yield from (partial(_date, form=day + hour) for day, hour in product(_DAYS, _TIMES))


def _number(text: str, decimal: str) -> int | float:
    bare, groups = _CURRENCY.sub("", text.replace("−", "-"), 1), _GROUPING[decimal]
    whole = rf"0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}([{groups}][0-9]{{3}}){{1,4}}"
    if not re.fullmatch(rf"-?({whole})([{decimal}][0-9]+)?", bare):
        raise ValueError(text)
    digits = re.sub(f"[{groups}]", "", bare)
    return float(digits.replace(",", ".")) if decimal in digits else int(digits)


def _date(text: str, form: str) -> date:
    moment = datetime.strptime(text, form)
    return moment.date() if ":" not in form else moment
