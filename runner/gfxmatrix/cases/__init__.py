"""Test cases in rocSPARSE's YAML format: expanding a file, and running its cases as pytest tests."""
