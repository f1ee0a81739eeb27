"""The public diagnostics: one signature and one docstring each."""
