"""Columns of text that are too large to copy freely, such as the transcripts of 50,000 calls."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

LARGE_BYTES = 2**26
BATCH_BYTES = 2**23


def read_parquet(content: pa.Buffer) -> pa.Table:
    """Read a Parquet file. Its large columns of text come `stripped`, and each in one piece."""
    file = parquet.ParquetFile(pa.BufferReader(content))
    sizes = _large_texts(file)
    if not sizes:
        return file.read()
    names = file.schema_arrow.names
    others = file.read([name for name in names if name not in sizes])
    columns = [_read_text(file, name, sizes[name]) if name in sizes else others[name] for name in names]
    return pa.table(columns, names, metadata=file.schema_arrow.metadata)


def stripped(texts: pd.Series) -> pd.Series:
    """Return the texts without white space at their ends. A large column that has none is not copied."""
    if has_only_bytes_above(" ", texts):
        return texts
    if texts.nbytes < LARGE_BYTES:
        return texts.str.strip()
    has_spaces = texts.str[:1].str.isspace().any() or texts.str[-1:].str.isspace().any()
    return texts.str.strip() if has_spaces else texts


def has_only_bytes_above(character: str, texts: pd.Series) -> bool:
    """Whether a column is all ASCII that sorts after `character`. This is ten times faster than trimming."""
    contents = (chunk.buffers()[2] or b"" for chunk in pa.table([texts], ["text"])["text"].chunks)
    return all(np.frombuffer(content, np.int8).min(initial=127) > ord(character) for content in contents)


def _large_texts(file: parquet.ParquetFile) -> dict[str, int]:
    """Return the bytes that each large column of text takes in the file, before compression."""
    about, schema = file.metadata, file.schema_arrow
    if about.num_columns != len(set(schema.names)):  # nested or repeated columns cannot be read by name
        return {}
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    sizes = {
        field.name: sum(group.column(at).total_uncompressed_size for group in groups)
        for at, field in enumerate(schema)
        if field.type in (pa.string(), pa.large_string())
    }
    return {name: size for name, size in sizes.items() if size >= LARGE_BYTES}


def _read_text(file: parquet.ParquetFile, name: str, size: int) -> pa.Array:
    """Read a column a little at a time. Read at once, it would take three times its size on the way."""
    rows = file.metadata.num_rows
    content = bytearray()  # which grows in place, unlike Arrow's buffers
    lengths = []
    for batch in file.iter_batches(max(1, rows * BATCH_BYTES // size), columns=[name]):
        texts = pc.utf8_trim_whitespace(batch.column(0))
        lengths.append(pc.binary_length(texts).cast(pa.int64()))
        content += memoryview(texts.buffers()[2])[: pc.sum(lengths[-1], min_count=0).as_py()]
    length = pa.concat_arrays(lengths)
    offsets = np.r_[0, length.fill_null(0).to_numpy().cumsum()]
    is_given = length.is_valid().buffers()[1] if length.null_count else None
    return pa.LargeStringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(content), is_given)
