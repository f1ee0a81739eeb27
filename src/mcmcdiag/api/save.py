"""Save a summary, recording which draws it describes."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from mcmcdiag.api.shared_docs import documented
from mcmcdiag.api.summary import SUMMARY
from mcmcdiag.labelled.chunks import is_on_disk
from mcmcdiag.labelled.results import Diagnosis
from mcmcdiag.labelled.selection import Coords, Dims, Filter, Names, Posterior, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.runs.files import PathLike, as_path
from mcmcdiag.runs.inputs import POSTERIOR, Data
from mcmcdiag.storage import layout, writers
from mcmcdiag.storage.portable import portable, refuse_unsavable_names
from mcmcdiag.version import __version__

_OTHER_FORMATS = (".csv", ".html", ".json", ".parquet", ".txt", ".xlsx", ".zarr")


@documented
def save(
    data: Data,
    path: PathLike | None = None,
    *,
    embed: bool = False,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
) -> Path:
    """Save the `summary` and its reasons, by default beside the posterior, and return the path.

    ``fit.nc`` gets ``fit.diagnostics.nc``, and is only read. A selection or slice of its draws
    gets ``fit.subset.diagnostics.nc``. A failed save changes nothing.

    Parameters
    ----------
    {data}
    path : str or path, optional
        The netCDF file to write, or with `embed` the posterior's file. Data with no file behind
        it needs one.
    embed : bool
        Put the groups ``diagnostics`` and ``diagnostics_reasons`` into the posterior's own netCDF
        file or Zarr store.
    {shared}

    Raises
    ------
    FileExistsError
        If that would overwrite anything but diagnostics saved by mcmcdiag.

    Examples
    --------
    >>> posterior.to_netcdf("fit.nc")
    >>> mcmcdiag.save("fit.nc").name
    'fit.diagnostics.nc'
    """
    given = None if path is None else as_path(path)
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        origin = given if embed and given else _file_behind(posterior)
        as_of = () if origin is None else writers.state(origin)
        attrs = _provenance(posterior, origin)
        target = _target(given, origin, attrs, embed=embed)
        SUMMARY.refuse_clashes(posterior)
        refuse_unsavable_names(posterior.dataset)
        diagnosis = Diagnosis(SUMMARY, posterior, convention)
        if origin is not None:
            attrs["source_folder"] = _relative_folder(origin, target)
        attrs["convention"] = diagnosis.convention.name
        groups = {
            layout.VALUES: portable(diagnosis.to_dataset("values").assign_attrs(attrs)),
            layout.REASONS: portable(diagnosis.to_dataset("reasons").assign_attrs(attrs)),
        }
    if not embed:
        writers.write_file(groups, target, as_private_as=origin)
    elif target.is_dir():
        writers.embed_in_zarr(groups, target)
    else:
        writers.embed_in_netcdf(groups, target, as_of=as_of)
    diagnosis.warn()
    return target


def _file_behind(posterior: Posterior) -> Path | None:
    if posterior.source.path is not None:
        return posterior.source.path
    encodings = [variable.encoding for variable in posterior.variables.values()]
    sources = (encoding.get("source") for encoding in [posterior.source.draws.encoding, *encodings])
    files = (Path(source) for source in sources if isinstance(source, str | os.PathLike))
    return next((file for file in files if file.exists()), None)


def _provenance(posterior: Posterior, origin: Path | None) -> dict[str, Any]:
    """The attributes of both groups. Only a fingerprint can tell that data was sliced."""
    selection = posterior.selection
    attrs: dict[str, Any] = {
        layout.FORMAT_ATTRIBUTE: layout.FORMAT_VERSION,
        "mcmcdiag_version": __version__,
        "created_at": datetime.now(UTC).isoformat(timespec="microseconds"),
        "fingerprint": layout.fingerprint(posterior),
        "source_group": posterior.source.group or POSTERIOR,
        "chain_dim": str(posterior.sample_dims[0]),
        "draw_dim": str(posterior.sample_dims[1]),
    }
    is_selection = selection.var_names is not None or bool(selection.coords)
    if origin is None:
        return attrs | {"scope": "subset" if is_selection else "whole"}
    attrs["source_file"] = Path(os.path.abspath(origin)).name
    if origin == posterior.source.path and not is_selection:
        return attrs | {"scope": "whole", "source_fingerprint": attrs["fingerprint"]}
    in_file = layout.file_fingerprint(origin, attrs)
    if in_file is None or _contradicts(posterior, origin, attrs["source_group"]):
        return attrs | {"scope": "other"}
    scope = "whole" if in_file == attrs["fingerprint"] else "subset"
    return attrs | {"scope": scope, "source_fingerprint": in_file}


def _contradicts(posterior: Posterior, origin: Path, group: str) -> bool:
    """Whether a variable has the shape of the file's but other draws: one of them has changed."""
    with Selection(group=group, sample_dims=posterior.sample_dims).open(origin) as stored:
        for name, variable in posterior.variables.items():
            original = stored.variables.get(name)
            if original is None or not variable.size or original.sizes != variable.sizes:
                continue
            if variable.chunks is None and not is_on_disk(variable):  # it may be edited anywhere
                draws = variable.transpose(*original.dims).values, original[...].values
            else:
                draws = layout.landmarks(posterior, name), layout.landmarks(stored, name)
            if not np.array_equal(*draws, equal_nan=True):
                return True
    return False


def _target(given: Path | None, origin: Path | None, attrs: dict[str, Any], *, embed: bool) -> Path:
    """Where to write. Whatever would stop the save is found here, before the long computation."""
    if given is not None and not embed:
        writers.refuse_foreign_file(given)
        if given.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"Cannot write {given}: diagnostics are saved as netCDF (.nc). For other formats, "
                "write the DataFrame from mcmcdiag.table."
            )
        return given
    if origin is None:
        raise ValueError("These draws have no file behind them, so save() needs a path.")
    if attrs["scope"] == "other":
        raise ValueError(
            f"These draws are not those now in {origin}: one or the other has changed since it was "
            "opened. Open it again, or give their diagnostics a path of their own."
        )
    if embed:
        if attrs["scope"] == "subset":
            raise ValueError(
                f"These draws are a subset of those in {origin}, so their diagnostics cannot be "
                "embedded there. Save them to a file of their own."
            )
        writers.refuse_unfit_host(origin, attrs["source_group"])
        return origin
    group = attrs["source_group"]
    qualifiers = [] if group in (POSTERIOR, "/") else group.split("/")
    target = layout.beside(origin, *qualifiers, *["subset"] * (attrs["scope"] == "subset"))
    writers.refuse_foreign_file(target)
    return target


def _relative_folder(origin: Path, target: Path) -> str:
    """Relative, so that the two files can move together and no home folder is recorded."""
    folders = (Path(os.path.abspath(path)).parent.resolve() for path in (origin, target))
    try:
        return Path(os.path.relpath(*folders)).as_posix()
    except ValueError:  # another drive
        return "."
