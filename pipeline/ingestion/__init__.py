"""This package reads sources: it finds their files and tables, parses their cells, and commits a snapshot.

What only `init` needs, such as guessing the roles of columns, belongs in `scaffold`.
"""
