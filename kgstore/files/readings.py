"""Which columns could be the head, relation and tail. Unless there is one answer, kgstore asks."""

import re

from kgstore.files.marks import NO_VALUES, TRUTH_VALUES
from kgstore.files.table import Body, Table, quoted

Parts = tuple[int, int | str, int]  # the columns of a fact. Text is the relation of every row

PAIRS = "RELATION"  # what the user is to put in place of this
MEASURE = re.compile(r"(?=.*\d|$)[-+\d\s.,:/%eETZ]*+")  # a number or a date
_DATE = re.compile(r"(1[5-9]|20)\d\d([-/.]\d.*)?|\d\d?[-/.]\d\d?[-/.]\d\d.*|")
_DETAIL = re.compile(rf"{_DATE.pattern}|-?\d*[.,]\d+")  # which no column of entities holds
_TRUTH = re.compile("|".join(map(re.escape, TRUTH_VALUES | NO_VALUES)), re.IGNORECASE)
_DIRECTION = re.compile("(un)?directed|mixed", re.IGNORECASE)  # all that Gephi's `Type` says
_OTHER_MEANINGS = ("source", "src", "from", "start", "pre")  # also words for provenance and time


def only_reading(table: Table, body: Body) -> Parts:
    if len(content_columns(body)) < 2:
        raise table.error(f"{quoted(table.top[0].cells)} is no fact. Give one in each row.")
    first, *others = _by_name(body) if body.header.ends() else _by_position(body)
    if first[1] == PAIRS:
        raise ask_columns(table, body, "no column is known to hold the relations", first, *others)
    if others:
        raise ask_columns(table, body, "the columns could be read in several ways", first, *others)
    return first


def ask_columns(table: Table, body: Body, doubt: str, *readings: Parts) -> Exception:
    def meaning(head: int, relation: int | str, tail: int) -> str:
        if isinstance(relation, str):
            return "if each row is a pair"
        return f"for ({quoted([*body.rows(head, relation, tail), []][0])})"

    answers = {columns_option(*parts): meaning(*parts) for parts in readings[:4]}
    return table.ask(
        doubt, [body.header.cells] * bool(body.header) + [*map(tuple, body.rows())], answers
    )


def columns_option(head: int, relation: int | str, tail: int) -> str:
    middle = f"={relation}" if isinstance(relation, str) else relation + 1
    return f"--columns {head + 1},{middle},{tail + 1}"


def content_columns(body: Body) -> list[int]:
    """The columns that are neither empty nor the row numbers that pandas and R put first."""
    if body.header:
        index = re.compile(r"(unnamed\d+|index|indexlevel\d+)?")
        return [at for at, own in enumerate(body.header.words) if not index.fullmatch(own)]
    # A gap in a narrow file is a broken row, which the read will name.
    used = range(body.used_width if body.width > 3 else body.width)
    columns = [at for at in used if len(used) <= 3 or any(body.values(at))]
    counted = ([str(start + at) for at in range(len(body.sample))] for start in (0, 1))
    numbered = (
        columns[3:] and not body.holds(MEASURE, columns[3]) and body.values(columns[0]) in counted
    )
    return columns[1:] if numbered else columns


def directions(body: Body) -> list[int]:
    return [at for at in body.header.named("direction", "type") if body.holds(_DIRECTION, at)]


def _by_name(body: Body) -> list[Parts]:
    header, content, words = body.header, content_columns(body), body.header.words
    head, tail = header.ends()[0]
    unfit = [at for at in content if body.holds(_TRUTH, at) and words[at] in ("type", "label")]
    relations = header.relations(without=(unfit := [*unfit, *directions(body)]))
    relations = [at for at in relations if words[at] not in [words[r] + "id" for r in relations]]
    if not relations and content[::2] == [head, tail] and len(content) == 3:
        relations = [at for at in content[1:2] if not (body.holds(MEASURE, at) or at in unfit)]
    middles: list[int | str] = [*relations] or [PAIRS]
    readings = [(h, r, t) for h, t in header.ends() for r in middles]
    texts = (at for at in content if at not in (head, tail, *unfit) and not body.holds(MEASURE, at))
    readings += [] if relations else [(head, at, tail) for at in texts]
    if header.marked("head") or not words[head].startswith(_OTHER_MEANINGS):
        return readings
    # As in `person, relation, firm, start, end`, and then `drug, relation, target, source`.
    explained = ("id", "edge", "rel", words[head][:4], words[tail][:4])
    others = [at for at in content if not words[at].startswith(explained) and at not in relations]
    if others[1:] and body.holds(_DATE, head) and body.holds(_DATE, tail):
        return [(others[0], middles[0], others[1]), *readings]
    rivals = [at for at in others if at < max(head, tail) and not body.holds(_DETAIL, at)]
    rivals = [at for at in rivals if at > head or tail < head]
    apart = rivals and relations and {*body.values(head)}.isdisjoint(body.values(tail))
    return [(rivals[0], middles[0], [*rivals, tail][1]), *readings] if apart else readings


def _by_position(body: Body) -> list[Parts]:
    """Head, relation and tail, if nothing else is there but numbers, dates, marks and constants."""
    header, content = body.header, content_columns(body)
    if not header and body.width > 3 and all(own.startswith("/a/[") for own in body.values(0)):
        return [(2, 1, 3)]  # ConceptNet: assertion, relation, start, end, details
    pairs: Parts = content[0], PAIRS, content[1]
    if len(content) == 2:
        return [pairs]
    relation = (header.relations() or content[1:])[0]
    head, tail, *others = (at for at in content if at != relation)
    spare = (
        body.holds(MEASURE, at) or body.holds(_TRUTH, at) or len({*body.values(at)}) == 1
        for at in others
    )
    bare = all(spare) if not header or header.is_numbered() else not others
    if head in header.named("object", "tail", "target", "to"):
        return [(tail, relation, head), (head, relation, tail)]
    if bare and relation == content[1]:
        return [(head, relation, tail)]
    shifted: list[Parts] = [(content[1], content[2], content[3])] if others else []
    return [
        *dict.fromkeys(
            [(head, relation, tail), pairs, (content[0], content[2], content[1]), *shifted]
        )
    ]
