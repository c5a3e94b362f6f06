"""Generates small projects, runs them on stand-in machines, and compares that with our findings."""
