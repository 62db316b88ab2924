"""The matrix file as a frozen model: versions, archs, dtypes, rules and cells. Pure."""

DEFAULT_FILE = "test_matrix.toml"
