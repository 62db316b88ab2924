"""What lives inside pytest. Importing it needs only the standard library and pytest."""
