"""Rewrites that keep a project's meaning.

Each takes the project's files by name and a `Random`, and returns the files that it changes.
"""

from .extraction import extract_helper, extract_helper_to_another_file
from .layout import comment_each_line, save_with_crlf
from .moving import move_helper
from .padding import add_unrelated_lines
from .renaming import alias_imports, rename_misleadingly, rename_neutrally

REWRITES = [
    rename_neutrally,
    rename_misleadingly,
    alias_imports,
    add_unrelated_lines,
    extract_helper,
    extract_helper_to_another_file,
    move_helper,
    comment_each_line,
    save_with_crlf,
]
