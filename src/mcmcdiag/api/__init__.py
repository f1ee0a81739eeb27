"""The public functions, in files named after them."""
