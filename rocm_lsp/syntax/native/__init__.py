"""CUDA C++ as text: its directives, its definitions, and their trees."""
