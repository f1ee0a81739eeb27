"""Open netCDF files and Zarr stores, lazily."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """With a leading ``~`` expanded, unless a file really has that name."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"Expected a path, not a {type(path).__name__}.")
    return Path(path) if os.path.lexists(path) else Path(os.path.expanduser(path))


def open_tree(path: Path) -> xr.DataTree:
    """Every group of a file. No values are read, not even the labels."""
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"Cannot read {path}: the file is empty.")
    try:
        return _open(path)
    except PermissionError as error:
        raise PermissionError(f"Cannot read {path}: permission denied.") from error
    except (OSError, ValueError, TypeError, LookupError) as error:
        kind = "Zarr store" if path.is_dir() else "netCDF file"
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"Cannot read {path}: it is damaged, or not a {kind} ({cause})."
        ) from error


class _DatesWherePossible(xr.coders.CFDatetimeCoder):
    """Units such as "days since treatment" leave a number, and do not spoil the whole file."""

    def decode(self, variable: Any, name: Any = None) -> Any:
        try:
            return super().decode(variable, name)
        except ValueError:
            return variable


def _open(path: Path) -> xr.DataTree:
    settings: dict[str, Any] = {
        "create_default_indexes": False,
        "decode_times": _DatesWherePossible(),
        # Draws whose units are "days" are numbers.
        "decode_timedelta": xr.coders.CFTimedeltaCoder(decode_via_units=False),
    }
    if path.is_dir():
        if find_spec("zarr") is None:
            raise ImportError(f"Cannot read {path}: a folder is read as Zarr. Install zarr.")
        # Consolidated metadata may be missing, or older than the groups.
        return xr.open_datatree(path, engine="zarr", consolidated=False, **settings)
    with path.open("rb") as file:
        signature = file.read(4)
    # Not the netCDF4 engine where another will do. It hands back a replaced file's old contents
    # while the user still has it open, and pads a truncated netCDF-3 file with zeros.
    if not signature.startswith(b"CDF"):
        return xr.open_datatree(path, engine="h5netcdf", **settings)
    flat = xr.open_dataset(
        path, engine="netcdf4" if signature[3:] == b"\5" else "scipy", **settings
    )
    tree = xr.DataTree(flat)
    tree.set_close(flat.close)
    return tree
