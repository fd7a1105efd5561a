"""Parquet and libsvm files, which are told from their content and not from their names."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from evokern._tables.files.file_format import FileFormat
from evokern._tables.inputs import from_arrow
from evokern._tables.names import check_distinct, unnamed

PARQUET_MAGIC = b"PAR1\x15"
MOST_LIBSVM_CELLS = 500_000_000  # 4 GB once the zeros are filled in.


def read_parquet(content: bytes) -> pd.DataFrame:
    try:
        frame = from_arrow(pq.read_table(io.BytesIO(content)))
    except (pa.ArrowException, OSError) as error:
        raise ValueError("The Parquet file is damaged or cut short.") from error
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    frame = frame.rename(columns=str).set_axis(range(1, len(frame) + 1))
    check_distinct(frame.columns.tolist())
    return frame


def is_libsvm(text: str) -> bool:
    lines = [line.partition("#")[0].strip() for line in text[:100_000].split("\n", 20)[:20]]
    words = [line.split() for line in lines if line]
    if len(text) > 100_000:  # The last word may have been cut.
        words = [row[:-1] for row in words]
    pairs = [word for row in words for word in row[1:]]
    if all(len(row) == 2 and re.fullmatch(r"[0-2]?\d:[0-5]\d", row[1]) for row in words):
        return False  # A number and a time of day.
    is_labelled = all(re.fullmatch(r"(\d+:)?[-+]?[\d.]+(e[-+]?\d+)?", row[0]) for row in words if row)
    return bool(pairs) and is_labelled and all(re.fullmatch(r"(?i)(\d+|qid):[-+.\deinfa]+", pair) for pair in pairs)


def continues_libsvm(text: str, like: FileFormat | None) -> bool:
    """For a model that was fitted to libsvm, rows too short to be told from other formats are libsvm too."""
    if like is None or like.zero_based is None or len(like.inputs) == 1:
        return False
    return all(re.fullmatch(r"(\d+:)?[-+.\de]*(\s+\d+:\S+)?", line.strip()) for line in text.split("\n"))


def read_libsvm(text: str, like: FileFormat | None) -> tuple[pd.DataFrame, bool]:
    """The label and then the features, with zeros where left out; and whether features are numbered from 0."""
    from sklearn.datasets import load_svmlight_file  # Slow to import, and needed only here.

    labelled = re.sub(r"(?m)^(?=[ \t]*\d+:)", "nan ", text)
    try:
        features, labels = load_svmlight_file(io.BytesIO(labelled.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"The libsvm file cannot be read: {error}") from error
    zero_based = bool((features.indices == 0).any())
    if like is not None and like.zero_based is not None:
        if zero_based and not like.zero_based:
            raise ValueError("This libsvm file numbers its features from 0, but the training file did so from 1.")
        zero_based = like.zero_based
    features = features if zero_based else features[:, 1:]
    if like is not None:
        features.resize(len(labels), len(like.names) - 1)
    if features.shape[0] * features.shape[1] > MOST_LIBSVM_CELLS:
        rows, columns = features.shape
        raise ValueError(f"{rows:,} rows of {columns:,} sparse features are too many to hold as a dense table.")
    names = list(like.names) if like else [unnamed(position) for position in range(features.shape[1] + 1)]
    frame = pd.DataFrame(np.column_stack([labels, features.toarray()]), range(1, len(labels) + 1), names)
    if (np.abs(labels) < 2**53).all() and (labels == np.round(labels)).all():
        frame[names[0]] = labels.astype(np.int64)
    return frame, zero_based
