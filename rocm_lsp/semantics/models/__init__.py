"""What the calls of libraries do. Importing the package registers them with the evaluator."""

from rocm_lsp.semantics.models import (
    builtin_containers,
    builtin_values,
    callbacks,
    command_lines,
    devices,
    exits,
    files,
    hydra,
    option_classes,
    option_files,
    packages,
    patterns,
    processes,
    system,
    triton,
    wrappers,
)

__all__ = [
    "builtin_containers",
    "builtin_values",
    "callbacks",
    "command_lines",
    "devices",
    "exits",
    "files",
    "hydra",
    "option_classes",
    "option_files",
    "packages",
    "patterns",
    "processes",
    "system",
    "triton",
    "wrappers",
]
