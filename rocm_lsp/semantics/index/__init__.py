"""Who mentions a name anywhere in the project, and what they do with it. Nothing is evaluated."""
