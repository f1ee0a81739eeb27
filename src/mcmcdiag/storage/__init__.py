"""Diagnostics on disk, beside a posterior or inside it."""
