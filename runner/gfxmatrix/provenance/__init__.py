"""What a run was of: the code, the machine and the environment."""
