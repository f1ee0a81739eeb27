"""Pick the reader for an input. Those for xarray's containers are here too."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from mcmcdiag.readers import arrays, files, samplers, stan, table_files, tables
from mcmcdiag.run.source import POSTERIOR, ROOT, Data, Groups, LazyGroups, Source, as_tree


def open_source(data: Data, *, short_chains: bool = False) -> Source:
    """Any input as groups. `short_chains` accepts unlabelled arrays with more chains than draws."""
    if isinstance(data, xr.Dataset):
        return _of_dataset(data)
    if isinstance(data, xr.DataArray):
        return _of_array(data)
    if isinstance(data, xr.DataTree):
        return _of_tree(data)
    if paths := paths_in(data):
        if not any(map(stan.is_output, paths)):
            if all(map(table_files.is_table, paths)):
                return tables.read_files(paths)
            if len(paths) == 1:
                return files.open_file(paths[0])
        return stan.read(paths)
    if isinstance(data, pd.DataFrame):
        return tables.read(data)
    if source := samplers.read(data):
        return source
    if isinstance(data, Mapping) and isinstance(next(iter(data.values()), None), xr.Dataset):
        return Source(data, restore=dict)
    return _of_dataset(arrays.as_dataset(data, short_chains))


def paths_in(data: Any) -> list[Path]:
    """The paths that an input consists of, if it does."""
    given = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(path, str | os.PathLike) for path in given):
        return [files.as_path(path) for path in given]
    return []


def _of_dataset(dataset: xr.Dataset) -> Source:
    return Source({POSTERIOR: dataset}, "A Dataset", restore=lambda groups: groups[POSTERIOR])


def _of_array(array: xr.DataArray) -> Source:
    name = "draws" if array.name is None else array.name
    while name in array.coords or name in array.dims:
        name = f"{name}_"

    def unwrap(dataset: xr.Dataset) -> xr.DataArray:
        result = dataset[name]
        result.name = array.name
        return result

    groups = {POSTERIOR: array.to_dataset(name=name)}
    return Source(groups, "A DataArray", restore=lambda g: unwrap(g[POSTERIOR]), unwrap=unwrap)


def _of_tree(tree: xr.DataTree) -> Source:
    root = tree.root
    nodes = {node.path[1:] or ROOT: node for node in root.subtree}

    def open_group(name: str) -> xr.Dataset:
        group = nodes[name].to_dataset()
        group.encoding = root.encoding | nodes[name].encoding
        return group

    def restore(groups: Groups) -> Any:
        changed = as_tree(groups)
        changed.name, changed.encoding = root.name, root.encoding
        return changed[tree.path]

    return Source(LazyGroups(nodes, open_group), "The tree", tree.path[1:] or ROOT, restore=restore)
