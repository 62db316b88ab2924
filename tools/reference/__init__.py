"""Writes the reference pages and the matrix file's JSON Schema from the code."""
