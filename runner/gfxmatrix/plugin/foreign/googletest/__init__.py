"""GoogleTest binaries: each case is an item, and cases that follow each other share a process."""
