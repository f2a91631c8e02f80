"""This package holds the types and helpers that every other one uses.

Code belongs here only if it knows nothing of a project, a store or a stage.
"""
