"""The command line, nox, tox, CI and Slurm: thin fronts on one engine."""
