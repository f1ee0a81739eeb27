"""Judging a run: checks decide whether it fails, and causes explain why."""
