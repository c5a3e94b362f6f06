"""`plan` in the editor. It takes seconds, so the command line does it in a child process."""
