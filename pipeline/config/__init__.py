"""The project file: the settings that users write, and the rules that hold between them."""
