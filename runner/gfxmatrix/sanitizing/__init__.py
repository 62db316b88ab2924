"""What `--sanitize` needs on both sides of the socket. Standard library only, since the plugin imports it."""
