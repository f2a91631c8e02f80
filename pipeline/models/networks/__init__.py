"""The networks and what they share: encoder, window sampler, output heads and trainer.

This folder needs only NumPy, torch, safetensors and pydantic, so it runs on a bare GPU host.
"""
