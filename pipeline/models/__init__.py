"""The model protocol, its registry, and one file a model type."""
