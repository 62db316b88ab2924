"""Child processes that cannot outlive their deadline or the runner. Standard library only."""
