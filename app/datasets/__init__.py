"""Projects, datasets, pairs and tags."""
