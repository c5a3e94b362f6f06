"""Whether the commands of a project run on the target, and how to install it there."""
