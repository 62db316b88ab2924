"""Pipelines for GitHub Actions, GitLab CI and Jenkins: one plan and one set of commands, in three syntaxes."""
