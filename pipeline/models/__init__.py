"""This package holds the model protocol, its registry, the shared features, and one file or folder a model type.

Code belongs here if it makes a `Prediction` from a `History` and a `Future`, and knows no project or store.
"""
