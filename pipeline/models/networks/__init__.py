"""This package holds the neural networks and what only they share: layers, output heads and the trainer.

It needs only NumPy, torch, safetensors and pydantic, so it runs on a bare GPU host.
"""
