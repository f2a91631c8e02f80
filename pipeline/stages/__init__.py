"""The steps from stored observations to a published forecast. Each imports only earlier ones."""
