"""Wrappers that do nothing but decide whether to skip, such as `unittest.skip` and PyTorch's `skipIfRocm`.

Only such a wrapper can be passed by honestly. Any other may set something up, or change the arguments, and a
pass without it would be of another test.
"""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from types import CodeType, FunctionType
from typing import Any
from unittest import SkipTest

import pytest

_SKIPPING_CALLS = ("skip", "skipTest")


def with_gates_opened(test: Any, lifts: Callable[[str], bool]) -> Any:
    """When a gate skips the test, `lifts` gets the reason, and says whether it is to run all the same."""
    wrapped = getattr(test, "__wrapped__", None)
    if not (isinstance(test, FunctionType) and isinstance(wrapped, FunctionType)):
        return test
    inner, names = with_gates_opened(wrapped, lifts), []
    for name, cell in zip(test.__code__.co_freevars, test.__closure__ or (), strict=True):
        with suppress(ValueError):  # an empty cell
            if cell.cell_contents is wrapped:
                cell.cell_contents = inner
                names.append(name)
    test.__dict__["__wrapped__"] = inner
    return _past(test, inner, lifts) if _is_gate(test.__code__, tuple(names)) else test


def is_ordinary(test: object) -> bool:
    """Behind a gate, a coroutine or a generator would be made and never run, and so would pass."""
    special = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    return isinstance(test, FunctionType) and not any(check(inspect.unwrap(test)) for check in special)


def _past(gate: FunctionType, inner: FunctionType, lifts: Callable[[str], bool]) -> Any:
    @wraps(gate)
    def tried(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        try:
            return gate(*arguments, **keywords)
        except (SkipTest, pytest.skip.Exception) as skip:
            below_the_gate = [frame.f_code for frame, _ in traceback.walk_tb(skip.__traceback__)][2:]
            if inner.__code__ in below_the_gate or not lifts(str(skip)):
                raise
        return inner(*arguments, **keywords)

    tried.__dict__["__wrapped__"] = inner
    return tried


@cache
def _is_gate(code: CodeType, inner_names: tuple[str, ...]) -> bool:
    try:
        wrapper = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    except (OSError, SyntaxError):
        return False
    if not isinstance(wrapper, ast.FunctionDef) or wrapper.args.defaults or wrapper.args.kwonlyargs:
        return False
    taken = wrapper.args
    parameters = [each.arg for each in (*taken.posonlyargs, *taken.args)]
    parameters += (stars + each.arg for stars, each in (("*", taken.vararg), ("**", taken.kwarg)) if each)
    forwarding = {f"{name}({', '.join(parameters)})" for name in inner_names}
    kept = {*inner_names, *(each.lstrip("*") for each in parameters)}

    def calls_inner(node: ast.AST) -> bool:
        calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
        return any(ast.unparse(each) in inner_names for each in calls)

    def only_decides(statement: ast.stmt) -> bool:
        match statement:
            case ast.If(test=condition, body=body, orelse=otherwise):
                return not calls_inner(condition) and all(map(only_decides, (*body, *otherwise)))
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                return name not in kept and not calls_inner(value)
            case ast.Return(value=ast.Call() as call) | ast.Expr(value=ast.Call() as call):
                return (
                    ast.unparse(call) in forwarding
                    or ast.unparse(call.func).split(".")[-1] in _SKIPPING_CALLS
                )
            case ast.Raise() | ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                return True
        return False

    return all(map(only_decides, wrapper.body))
