"""The stored formats: journals, results and history."""
