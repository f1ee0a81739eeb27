"""Tests against chance, and how often each may be wrong."""
