"""Projects that are git repositories, and clones of them."""

import subprocess

from projects import Project

_WHO = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")


def git(project, *words):
    done = subprocess.run(["git", *_WHO, *map(str, words)], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(project):
    """Everything, in a new repository if there is none. Returns the commit."""
    if not (project.root / ".git").exists():
        git(project, "init", "--initial-branch=main")
        project.write(".gitignore", "reports/\n__pycache__/\n.pytest_cache/\n")
    git(project, "add", ".")
    git(project, "commit", "--allow-empty", "--message=change")
    return git(project, "rev-parse", "HEAD")


def clone(project, folder, *options):
    git(project, "clone", *options, project.root.as_uri(), folder)
    return Project(folder)
