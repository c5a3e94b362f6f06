"""Worlds, values, events and the state of an evaluation, with what the catalogue says of them."""
