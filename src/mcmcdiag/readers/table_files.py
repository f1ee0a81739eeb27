"""A CSV, TSV or Parquet file as a DataFrame, however it was saved."""

import csv
import gzip
import io
import re
import zlib
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from mcmcdiag.readers.files import refuse_missing
from mcmcdiag.run.source import LeftOut

_NAME = re.compile(r".*\.(parquet|(csv|tsv|txt|log|p)(\.gz)?)", re.IGNORECASE)
_NOT_A_ROW = re.compile(r'[\s,;"]*$|\s*"?#(?![A-Z/0]+[!?]|N/A)')
"""An empty row or a comment. A spreadsheet's ``#NUM!`` is neither."""
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def is_table(path: Path) -> bool:
    """By its name. BEAST writes ``.log``, and MrBayes ``.p``."""
    return bool(_NAME.fullmatch(path.name)) and not path.is_dir()


def load(path: Path) -> tuple[pd.DataFrame, list[LeftOut]]:
    """The rows of a text file are labelled with their line numbers."""
    refuse_missing(path)
    is_parquet = path.suffix.lower() == ".parquet"
    if is_parquet and not find_spec("pyarrow"):
        raise ImportError(f"Cannot read {path}: for Parquet, install mcmcdiag[parquet].")
    try:
        if is_parquet:
            return pd.read_parquet(path), []
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            frame, titles = _parsed(list(file))
    except UnicodeError:
        raise ValueError(f"Cannot read {path}: save it as UTF-8 text.") from None
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error, csv.Error) as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from None
    why = "it is above the column names"
    return frame, [LeftOut(f"Line {n} of {path.name}", why, matters=False) for n in titles]


def _parsed(lines: list[str]) -> tuple[pd.DataFrame, list[int]]:
    """The table, and the numbers of the lines that hold titles."""
    if any("\0" in line for line in lines):  # pandas would end a number there
        raise ValueError("it has zero bytes, so it is damaged or not UTF-8 text")
    rows = {n: line for n, line in enumerate(lines, start=1) if not _NOT_A_ROW.match(line)}
    if len(rows) < 2:
        raise ValueError("it has no rows of draws")
    typical = list(rows.values())[len(rows) // 2]
    separator = next((mark for mark in "\t;," if mark in re.sub('".*?"', "", typical)), " ")

    def fields(line: str) -> list[str]:
        line = line.strip() if separator == " " else line.rstrip(f"{separator} \n")
        split = csv.reader([line], delimiter=separator, skipinitialspace=True)
        return [field.strip() for field in next(split)]

    width = len(fields(typical))
    least = width - 1 if width > 2 else width  # R gives its row names no heading
    header = next(n for n, line in rows.items() if len(fields(line)) >= least)
    numeric = list(filter(_NUMBER.fullmatch, names := fields(rows[header])))
    is_numbered = len(numeric) > 1 and numeric == list(map(str, range(len(numeric))))  # by pandas
    if numeric and not is_numbered:
        header -= 1  # Cobaya's names are in a comment
        if not header or len(names := fields(lines[header - 1].lstrip("# "))) != width:
            raise ValueError(f"line {header + 1} has numbers, where column names are needed")
    numbers = [n for n in rows if n > header]
    frame = pd.read_csv(
        io.StringIO(
            "".join(rows.get(n, "\n") if n > header else "\n" for n in range(1, len(lines) + 1))
        ),
        sep=r"\s+" if separator == " " else separator,
        decimal="," if separator != "," and re.search(r"\d,\d", typical) else ".",
        header=None,
        skipinitialspace=True,
        low_memory=False,
    )
    frame = frame.iloc[:, : len(names)].join(frame.iloc[:, len(names) :].dropna(axis=1, how="all"))
    if frame.shape[1] == len(names) + 1 and frame[0].is_unique:
        names.insert(0, "")
    if frame.shape[1] != len(names):
        raise ValueError(f"line {header} has {len(names)} names for {frame.shape[1]} columns")
    frame.columns = pd.Index([name or f"Unnamed: {i}" for i, name in enumerate(names)])
    frame.index = pd.Index(numbers[: len(frame)])
    is_margin = frame.columns.str.startswith("Unnamed: ") & frame.isna().all()
    return frame.loc[:, ~is_margin], [n for n in rows if n < header]
