"""Blocks and their trees. Knows nothing of ROCm."""
