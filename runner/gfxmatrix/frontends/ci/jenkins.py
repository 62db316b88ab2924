"""Jenkins: a scripted pipeline that reads its branches from `gfxmatrix ci plan` when it runs."""

from gfxmatrix.frontends.ci.plan import Request
from gfxmatrix.frontends.ci.scripts import Scripts
from gfxmatrix.matrix.model import Matrix


def jenkinsfile(matrix: Matrix, request: Request) -> str:
    scripts = Scripts.of(matrix, request)
    return scripts.render(
        "Jenkinsfile", plan=scripts.after_setup(f"{scripts.ci('plan')} > gfxmatrix-plan.json")
    )
