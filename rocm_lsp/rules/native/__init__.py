"""The rules for CUDA C++."""
