"""Inner parts and fast paths, each held to a plain oracle."""
