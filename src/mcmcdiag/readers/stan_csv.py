"""One CSV file of CmdStan's: its settings, and its rows a block at a time."""

import contextlib
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.run.source import NotYetReadable

_BLOCK_BYTES = 4 * 2**20
_MARK = 7.654321e-201
_SETTING = re.compile(r"#\s*(\w+) *= *(.*?)(?: *\(Default\))?")
_COLUMN = re.compile(r"[\w.:]+")
_ERROR_CELL = re.compile(rb"#[A-Z]\S*,")
"""A row that starts with the likes of ``#N/A`` is no comment."""
_SAMPLING_TIME = re.compile(rb"([\d.]+(?:e[+-]?\d+)?) seconds \(Sampling\)")
_RSTAN = (
    *(("id", "chain_id"), ("num_warmup", "warmup")),
    *(("delta", "adapt_delta"), ("max_depth", "max_treedepth")),
)
_NOT_MCMC = {
    "variational": "a variational approximation",
    "pathfinder": "Pathfinder's approximation",
    "laplace": "a Laplace approximation",
    "optimize": "an optimiser's result",
    "generate_quantities": "generated quantities alone",
}


def _opened(path: Path) -> IO[bytes]:
    is_zipped = path.suffix.lower() == ".gz"
    return cast("IO[bytes]", gzip.open(path) if is_zipped else path.open("rb", 2**20))


def start_of(path: Path) -> bytes:
    """The first bytes, or none if they cannot be read."""
    with contextlib.suppress(OSError, EOFError, zlib.error), _opened(path) as file:
        return file.read(2000)
    return b""


def is_stan_csv(path: Path) -> bool:
    """Whether the file starts as Stan's do, even if it has since been mangled."""
    start = start_of(path)
    is_just_begun = bool(start) and b"# stan_version_major".startswith(start)
    return is_just_begun or bool(re.match(rb"[^\0]*#\s*stan_version_major", start))


def is_by_product(path: Path) -> bool:
    """Whether it is a profile, or a diagnostic file with each variable's momentum and gradient."""
    with contextlib.suppress(OSError, ValueError):  # reading it as a chain will give the cause
        if is_stan_csv(path):
            names = [name for name in StanCSV(path).columns if not name.endswith("__")]
            own = names[: len(names) // 3]
            return bool(own) and names == [kind + name for kind in ("", "p_", "g_") for name in own]
    return start_of(path).startswith(b"name,thread_id,")


def has_ended(path: Path) -> bool:
    """Whether Stan has written its closing lines. Only a finished file would be compressed."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 400, 0))
        return path.suffix.lower() == ".gz" or b"seconds (Total)" in file.read()


class StanCSV:
    """A file whose header has been read."""

    def __init__(self, path: Path) -> None:
        self.path, self._header_lines = path, 0
        self.settings: dict[str, str] = {}
        self.seconds: float | None = None
        """Known once `blocks` has reached the end of a finished run."""
        self.n_dimensions: int | None = None
        """The width of the inverse metric, known once `blocks` has passed the warm-up."""
        with self._reading() as file:
            self.columns = self._header(file)
            """Empty if the chain died before it wrote them."""
        if "sampler_t" in self.settings:  # RStan, whose iter includes the warm-up
            self.settings |= {
                ours: self.settings[its] for ours, its in _RSTAN if its in self.settings
            }
            self.settings["num_samples"] = str(self.number("iter") - self.number("warmup"))

    @contextlib.contextmanager
    def _reading(self) -> Iterator[IO[bytes]]:
        try:
            with _opened(self.path) as file:
                yield file
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            kind = NotYetReadable if isinstance(error, EOFError) else ValueError
            raise kind(f"Cannot read {self.path}: {error}.") from None

    def _header(self, file: IO[bytes]) -> list[str]:
        for self._header_lines, raw in enumerate(file, start=1):
            line = raw.decode("utf-8-sig", "replace").strip()
            if "stan_version" in line and "\r" in line:
                raise ValueError("its lines end in a bare CR. Use the file that Stan wrote")
            if "stan_version" in line and re.search('[,;\t"]', line):
                raise ValueError(
                    "it was saved again by a spreadsheet, which rounds numbers and drops columns. "
                    "Use the file that Stan wrote"
                )
            if setting := _SETTING.fullmatch(line):
                self.settings.setdefault(*setting.groups())
            elif line and not line.startswith("#") and raw.endswith(b"\n"):
                return [name.strip() for name in line.split(",")]
        return []

    def refuse_other_methods(self) -> None:
        """Only the sampler's own output holds Markov chains."""
        if (method := self.settings.get("method", "sample")) != "sample":
            raise ValueError(
                f"{self.path} holds {_NOT_MCMC.get(method, f'the output of {method!r}')}, not "
                "Markov chains: pass the files that method=sample wrote."
            )
        are_names = all(map(_COLUMN.fullmatch, self.columns))
        if self.columns[0] != "lp__" or not are_names or "num_samples" not in self.settings:
            raise ValueError(
                f"Cannot read {self.path}: its header is not as Stan writes it. Use the "
                "original, or read it with pandas and pass the DataFrame."
            )

    def number(self, setting: str, default: int = 0) -> int:
        """A setting that is a count."""
        if not re.fullmatch(r"\d{1,12}", text := self.settings.get(setting, str(default))):
            raise ValueError(f"Cannot read {self.path}: its {setting} is {text[:20]!r}.")
        return int(text)

    @property
    def tuning(self) -> dict[str, float]:
        """The sampler's settings, under the names that PyMC gives them."""
        known: dict[str, float] = {"thin": self.number("thin", 1)}
        for name, setting in (("tuning_steps", "num_warmup"), ("max_tree_depth", "max_depth")):
            if setting in self.settings:
                known[name] = self.number(setting)
        if re.fullmatch(r"0?\.[0-9]+", delta := self.settings.get("delta", "")):
            known["target_accept"] = float(delta)
        return known

    @property
    def n_planned(self) -> int:
        """The rows that a finished run has after warm-up."""
        return self._thinned("num_samples")

    @property
    def n_warmup(self) -> int:
        """The rows of warm-up. The fixed_param sampler has none, whatever the settings say."""
        is_saved = self.settings.get("save_warmup") in ("1", "true")
        return self._thinned("num_warmup") if is_saved and "stepsize__" in self.columns else 0

    def _thinned(self, setting: str) -> int:
        return math.ceil(self.number(setting) / max(self.number("thin", 1), 1))

    @property
    def id(self) -> int:
        """With num_chains, Stan adds each chain's id to the file's name, and not to the header."""
        numbered = re.search(r"_([0-9]{1,9})\.[A-Za-z.]+$", self.path.name)
        is_in_name = self.settings.get("num_chains", "1") != "1" or not self.columns
        return int(numbered[1]) if numbered and is_in_name else self.number("id")

    def blocks(self) -> Iterator[Floats]:
        """Rows as (draw, column). A last line that is still being written is left out."""
        with self._reading() as file:
            self._header(file)
            number, comment = self._header_lines, b""
            while self.columns and (lines := file.readlines(_BLOCK_BYTES)):
                rows = {}
                for number, line in enumerate(lines, start=number + 1):  # noqa: B020
                    if line.startswith(b"#") and not _ERROR_CELL.match(line):
                        if b"inverse mass matrix" in comment:
                            self.n_dimensions = len(line[1:].replace(b",", b" ").split())
                        comment = line
                        if len(line) < 100 and (time := _SAMPLING_TIME.search(line)):
                            self.seconds = float(time[1])
                    elif line.endswith(b"\n") and not line.isspace():
                        rows[number] = line
                if rows:
                    yield self._parsed(rows)

    def _parsed(self, rows: dict[int, bytes]) -> Floats:
        with contextlib.suppress(ValueError):
            # A mark after each row checks their lengths, sooner than counting commas would.
            marked = _numbers(f"{_MARK}\n".encode().join([*rows.values(), b""]))
            table = marked.reshape(len(rows), len(self.columns) + 1)
            if np.isclose(table[:, -1], _MARK, atol=0).all():
                return table[:, :-1]
        for number, line in rows.items():
            if (count := line.count(b",") + 1) != len(self.columns):
                raise ValueError(
                    f"line {number} has {count} values, but there are {len(self.columns)} columns"
                )
            with contextlib.suppress(ValueError):
                if len(_numbers(line)) == count:
                    continue
            raise ValueError(f"line {number} has a value that is not a number")
        raise ValueError("its rows are damaged")


def _numbers(text: bytes) -> Floats:
    """As one long column: pandas spends more on each of many columns than on their numbers."""
    if b"\0" in text:  # as a crash leaves them; the parser would end a number there
        raise ValueError
    column = pd.read_csv(
        io.BytesIO(text.replace(b",", b"\n")),
        header=None,
        names=["value"],
        dtype=np.float64,
        skipinitialspace=b" " in text,
        keep_default_na=False,
        na_filter=b"n" in text or b"N" in text,
        na_values=["nan", "-nan", "NaN", "-NaN", "-nan(ind)"],
    )
    return column["value"].to_numpy()
