"""A reader for each kind of input, and the `Run` that they all give."""
