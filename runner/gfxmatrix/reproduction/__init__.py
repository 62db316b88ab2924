"""A cell outside a run: a recorded failure tried again, a shell, and a survey of its tests."""
