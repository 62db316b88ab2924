"""Run a recorded failure again. A result is data: it picks a cell, a seed and tests, never a program."""
