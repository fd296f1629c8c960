"""Training tasks for the papers' networks, each of which is tied to one array."""
