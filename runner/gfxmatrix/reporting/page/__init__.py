"""The HTML report: one file, with no request to anywhere."""
