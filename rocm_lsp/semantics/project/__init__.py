"""All that crosses a definition: imports, relevance, uses and reach, and the memo of it all."""
