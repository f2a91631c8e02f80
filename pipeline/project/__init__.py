"""The project file: what the user asks for."""
