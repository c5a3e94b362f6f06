"""Keeps results between runs. Whatever happens to the cache costs only time."""
