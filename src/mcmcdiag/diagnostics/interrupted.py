"""Rescue an interrupted run."""

import xarray as xr

from mcmcdiag.diagnostics.shared_docs import documented
from mcmcdiag.labelled.inputs import Data, from_sampler, is_inference_data
from mcmcdiag.labelled.padding import Cut
from mcmcdiag.labelled.selection import Dims, Selection


@documented
def trim(data: Data, *, group: str = "posterior", sample_dims: Dims = None) -> Data:
    """Drop the chains that never started, and cut the rest to the length that all finished.

    Only NaN padding at the end of a chain counts: no draw is ever removed from the middle.
    Sampler statistics and other groups of the same run are cut too. The result is of the input's
    kind, except that a path gives a DataTree and unlabelled arrays give a Dataset.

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
            return type(data)(attrs=data.attrs, **{name: cut(data[name], name) for name in data})
        if source.tree is not None:
            root = source.tree.root
            groups = {node.path: cut(node.to_dataset(), node.name or "") for node in root.subtree}
            return xr.DataTree.from_dict(groups, name=root.name)[source.tree.path]
        draws = cut(source.draws if source.array is None else posterior.dataset)
        if source.array is None:
            return draws
        (array,) = draws.data_vars.values()
        return array.rename(source.array.name)
