"""Other people's suites as pytest items: GoogleTest binaries, CTest folders and plain commands."""
