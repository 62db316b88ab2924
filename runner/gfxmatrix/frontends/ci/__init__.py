"""Pipelines for GitHub Actions, GitLab CI and Jenkins: one plan and its commands, in three syntaxes."""
