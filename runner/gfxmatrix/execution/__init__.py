"""Plan cells, schedule them and supervise their processes."""
