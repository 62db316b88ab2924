"""What each key of the matrix file means. Docstrings hold that, since they cost a command's start nothing."""

import ast
import inspect
from functools import cache
from itertools import pairwise

from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.matrix.settings import SuiteSettings


def description(table: type, key: str) -> str:
    if table is SuiteSettings and key in list(SuiteKind):
        return _docstrings(SuiteKind)[SuiteKind.parse(key).name]
    owner = next(each for each in table.__mro__ if key in inspect.get_annotations(each))
    if key not in _docstrings(owner):
        raise LookupError(f"{owner.__name__}.{key} needs a docstring, for the manual and the schema.")
    return _docstrings(owner)[key]


@cache
def _docstrings(owner: type) -> dict[str, str]:
    found = {}
    match ast.parse(inspect.getsource(owner)).body:
        case [ast.ClassDef(body=statements)]:
            for pair in pairwise(statements):
                match pair:
                    case (
                        ast.AnnAssign(target=ast.Name(name)) | ast.Assign([ast.Name(name)]),
                        ast.Expr(ast.Constant(str(text))),
                    ):
                        found[name] = " ".join(text.split())
    return found
