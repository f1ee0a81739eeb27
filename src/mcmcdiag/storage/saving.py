"""Save a summary, recording which draws it describes."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mcmcdiag.diagnostics.overview import SUMMARY
from mcmcdiag.diagnostics.shared_docs import documented
from mcmcdiag.labelled.files import PathLike, as_path
from mcmcdiag.labelled.inputs import POSTERIOR, Data
from mcmcdiag.labelled.results import Diagnosis
from mcmcdiag.labelled.selection import Coords, Dims, Filter, Names, Posterior, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.storage import layout, writers
from mcmcdiag.storage.portable import portable
from mcmcdiag.version import __version__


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

    ``fit.nc`` gets ``fit.diagnostics.nc``, and is only read. Draws that are not all of the file's,
    such as a selection, get ``fit.subset.diagnostics.nc``. A failed save changes nothing.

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
    is_whole = selection.var_names is None and not selection.coords
    if origin is not None:
        attrs["source_file"] = Path(os.path.abspath(origin)).name
        if is_whole and origin == posterior.source.path:
            attrs["source_fingerprint"] = attrs["fingerprint"]
        elif found := layout.file_fingerprint(origin, attrs):
            attrs["source_fingerprint"] = found
        is_whole = attrs.get("source_fingerprint") == attrs["fingerprint"]
    return attrs | {"scope": "whole" if is_whole else "subset"}


def _target(given: Path | None, origin: Path | None, attrs: dict[str, Any], *, embed: bool) -> Path:
    """Where to write. Whatever would stop the save is found here, before the long computation."""
    if given is not None and not embed:
        writers.refuse_foreign_file(given)
        return given
    if origin is None:
        raise ValueError("These draws have no file behind them, so save() needs a path.")
    if embed:
        if attrs["scope"] != "whole":
            raise ValueError(
                f"These draws are a subset of those in {origin}, or differ from them, so their "
                "diagnostics cannot be embedded there. Save them to a file of their own."
            )
        writers.refuse_unfit_host(origin)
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
