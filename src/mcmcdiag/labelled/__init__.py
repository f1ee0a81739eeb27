"""The xarray side, with no statistics: inputs, the one ``apply_ufunc``, and attributes."""
