"""Tables for terminals and notebooks. Names on a tape are a stranger's text, and stay text."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Protocol, TypeVar

MAX_ROWS = 50


class Row(Protocol):
    def _row(self) -> dict[str, object]: ...


R_co = TypeVar("R_co", bound=Row, covariant=True)


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def _grid(rows: Sequence[Row]) -> list[list[str]]:
    shown = [row._row() for row in rows[:MAX_ROWS]]
    return [list(shown[0]), *([_cell(value) for value in row.values()] for row in shown)]


def _rest(rows: Sequence[Row]) -> list[str]:
    return [f"and {len(rows) - MAX_ROWS:,} more"] if len(rows) > MAX_ROWS else []


def text_table(rows: Sequence[Row]) -> str:
    if not rows:
        return "(none)"
    grid = _grid(rows)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]
    return "\n".join(lines + _rest(rows))


def html_table(rows: Sequence[Row]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(it)}</{tag}>' for it in cells) + "</tr>"
        )

    if not rows:
        return "<p>(none)</p>"
    head, *body = _grid(rows)
    table = f"<table><thead>{line('th', head)}</thead><tbody>{''.join(line('td', it) for it in body)}</tbody></table>"
    return table + "".join(f"<p>{it}</p>" for it in _rest(rows))


def html_text(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


class Listing(tuple[R_co, ...]):
    """A tuple that shows itself as a table."""

    def __repr__(self) -> str:
        return text_table(self)

    def _repr_html_(self) -> str:
        return html_table(self)
