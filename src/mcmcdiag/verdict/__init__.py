"""Judging a run: the measures of every cell, and the rules that read them."""
