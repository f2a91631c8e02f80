"""The types and helpers that every other folder uses. Nothing here knows of a project, a store or a stage."""
