"""Half-typed lines. Each is found from the text alone, and costs no other line."""
