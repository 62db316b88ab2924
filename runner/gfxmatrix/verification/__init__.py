"""`doctor --verify`: prove a host's GPUs, with the machinery that runs cells."""
