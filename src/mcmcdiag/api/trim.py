"""Rescue an interrupted run."""

from pathlib import PurePosixPath

import xarray as xr

from mcmcdiag.api.shared_docs import documented
from mcmcdiag.labelled.padding import Cut
from mcmcdiag.labelled.selection import Dims, Selection, indexed
from mcmcdiag.runs.inputs import Data, from_sampler, is_inference_data


@documented
def trim(data: Data, *, group: str = "posterior", sample_dims: Dims = None) -> Data:
    """Drop the chains that never started, and cut the rest to the length that all finished.

    Only NaN padding at the end of a chain counts: no draw is ever removed from the middle.
    Sampler statistics and other groups of the same run are cut too. The result is of the input's
    kind, except that a path gives a DataTree and unlabelled arrays give a Dataset. Stacked
    samples come back unstacked.

    Parameters
    ----------
    {data}
    {shared}

    Examples
    --------
    >>> stopped = posterior.where((posterior.chain < 3) | (posterior.draw < 600))
    >>> mcmcdiag.trim(stopped).sizes["draw"]
    600
    """
    data = from_sampler(data)
    with Selection(group=group, sample_dims=sample_dims).open(data) as posterior:
        cut, source = Cut(posterior), posterior.source
        if is_inference_data(data):
            groups = {name: cut(data[name], name) for name in data}
            return groups if isinstance(data, dict) else type(data)(attrs=data.attrs, **groups)
        if source.tree is not None:
            return _trimmed_tree(source.tree, source.group or "/", cut)
        draws = cut(source.draws if source.array is None else posterior.dataset)
        if source.array is None:
            return draws
        (array,) = draws.data_vars.values()
        return array.rename(source.array.name)


def _trimmed_tree(tree: xr.DataTree, group_path: str, cut: Cut) -> Data:
    """Only the draws' relatives are cut, as a tree may hold other runs."""
    run = PurePosixPath("/", group_path).parent
    groups = {}
    for node in tree.root.subtree:
        group = indexed(node.to_dataset(), node.sizes)
        path = PurePosixPath(node.path)
        groups[node.path] = cut(group, path.name) if run in (path, path.parent) else group
    trimmed = xr.DataTree.from_dict(groups, name=tree.root.name)
    trimmed.encoding = tree.root.encoding
    return trimmed[tree.path]
