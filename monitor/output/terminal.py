"""Tables and progress bars on a terminal."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+–]?[\d,.]*(e[-+]\d+)?%?( to .*)?")


def plain(text: str) -> str:
    """Control characters in the user's data must not reach the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def heading(text: str) -> None:
    Console(highlight=False, markup=False, emoji=False, soft_wrap=True).print(
        f"\n{plain(text)}", style="bold"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Nothing is ever cut short to fit, and columns of numbers are aligned on the right."""
    columns = [[plain(cell) for cell in column] for column in zip(header, *rows, strict=True)]
    for column in columns:
        width = max(map(cell_len, column))
        is_numeric = all(map(_NUMERIC.fullmatch, column[1:]))
        for at, cell in enumerate(column):
            padding = " " * (width - cell_len(cell))
            column[at] = padding + cell if is_numeric else cell + padding
        column.insert(1, "─" * width)
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Shown on a terminal's stderr, once there turns out to be more than one step."""
    bar = Progress(
        console=Console(stderr=True, markup=False), transient=True, disable=not sys.stderr.isatty()
    )
    task = bar.add_task(plain(title).replace("[", r"\["))

    def advance(done: int, total: int) -> None:
        if total > 1:
            bar.start()
            bar.update(task, completed=done, total=total)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
