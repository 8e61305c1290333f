"""Writing files whole or not at all, and CSV whose text a spreadsheet will not run."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

# Text that a spreadsheet would take for a formula, or that already starts with the guard.
NEEDS_GUARD = r"^([=+\-@\t\r'])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write `table` with an apostrophe before any text that starts like a formula."""
    text = table.select_dtypes("str")
    guarded = table.assign(**{name: text[name].str.replace(NEEDS_GUARD, r"'\1", regex=True) for name in text})
    with replacing(path) as scratch:
        guarded.to_csv(scratch, index=False)


def read_own_csv(path: Path, text: list[str], dates: list[str]) -> pd.DataFrame:
    """Read back exactly what `write_csv` wrote."""
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text + dates, "str"),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    return table.assign(
        **{name: table[name].fillna("").str.removeprefix("'") for name in text},
        **{name: pd.to_datetime(table[name]).dt.as_unit("us") for name in dates},
    )
