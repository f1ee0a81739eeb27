"""Open netCDF files and Zarr stores, lazily."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """With a leading ``~`` expanded, unless a file really has that name."""
    return Path(path) if os.path.lexists(path) else Path(os.path.expanduser(path))


def open_tree(path: Path) -> xr.DataTree:
    """Every group of a file. No values are read, not even the labels."""
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"Cannot read {path}: the file is empty.")
    try:
        return xr.open_datatree(
            path,
            create_default_indexes=False,
            # Draws whose units are "days" are numbers.
            decode_timedelta=xr.coders.CFTimedeltaCoder(decode_via_units=False),
            **_engine(path),
        )
    except PermissionError as error:
        raise PermissionError(f"Cannot read {path}: permission denied.") from error
    except (OSError, ValueError, TypeError, LookupError) as error:
        kind = "Zarr store" if path.is_dir() else "netCDF file"
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"Cannot read {path}: it is not a whole {kind} ({cause}).") from error


def _engine(path: Path) -> dict[str, Any]:
    if path.is_dir():
        if find_spec("zarr") is None:
            raise ImportError(
                f"Cannot read {path}: a folder is read as Zarr; run pip install zarr."
            )
        # Consolidated metadata may be missing, or older than the groups.
        return {"engine": "zarr", "consolidated": False}
    with path.open("rb") as file:
        signature = file.read(4)
    # Not the netCDF4 engine where another will do. It pads a truncated netCDF-3 file with zeros,
    # and hands back a replaced file's old contents while the user still has it open.
    if signature.startswith(b"CDF"):
        return {"engine": "netcdf4" if signature == b"CDF\x05" else "scipy"}
    return {"engine": "h5netcdf"}
