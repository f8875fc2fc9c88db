"""Parsing XML without fetching anything, and without letting its entities expand past the limit."""

from collections.abc import Callable
from pathlib import Path
from xml.parsers import expat

from kgstore.errors import KgstoreError
from kgstore.files.streams import open_bytes

MAX_DEPTH = 500
_MAX_TEXT = 16_000_000  # characters between two tags
_BLOCK = 1 << 22  # bytes. expat reads an unfinished tag again with each block


def parse_xml(
    path: Path,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], object],
    text: Callable[[str], object],
    *,
    copies: int = 0,
) -> None:
    """Call these for each tag and text. expat itself stops entities that grow a hundredfold."""
    parser, depth, length = expat.ParserCreate(), 0, 0

    def refuse(fault: str) -> KgstoreError:
        return KgstoreError(f"{path}, line {parser.CurrentLineNumber}: {fault}")

    def on_start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, length
        depth, length = depth + 1, 0
        if depth > MAX_DEPTH:
            raise refuse(f"elements are nested past the limit of {MAX_DEPTH:,}. Flatten them.")
        start(name, attributes)

    def on_end(name: str) -> None:
        nonlocal depth, length
        depth, length = depth - 1, 0
        end(name)

    def on_text(data: str) -> None:
        nonlocal length
        if (length := length + len(data)) > _MAX_TEXT:
            raise refuse("a text is longer than the limit of 16 MB. Shorten it.")
        text(data)

    def on_external(*_: object) -> int:
        raise refuse("an entity refers to another file, and kgstore fetches none. Put its text in.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler, parser.ExternalEntityRefHandler = on_text, on_external
    with open_bytes(path, copies=copies) as stream:
        try:
            fed = 0
            while block := stream.read(_BLOCK):
                parser.Parse(block)
                if (fed := fed + len(block)) - parser.CurrentByteIndex > _MAX_TEXT:
                    raise refuse("a tag is longer than the limit of 16 MB. Shorten it.")
            parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            cause = str(error).partition(": line")[0]
            if "amplification" in cause:
                raise refuse("its entities expand past the limit of 100 times its size.") from None
            turtle = " If it is Turtle, end its name with .ttl." * (parser.CurrentByteIndex < 4)
            raise refuse(f"this is not well-formed XML ({cause}).{turtle}") from None
