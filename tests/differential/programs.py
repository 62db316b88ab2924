"""Random kernels: variables, steps of statements that each thread runs, and exchanges between the steps."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np

from tests.differential import inputs
from tests.differential.expressions import FLOATS, INTEGERS, ROWS_OF_A_KIND, THREADS, VECTORS, Scope

BLOCKS = 8
VARIABLES = 8
OUTPUT_SHAPE = (BLOCKS, 1 + VARIABLES, THREADS)  # Row 0 is the thread's history; then come its variables.

_SCALARS = INTEGERS + FLOATS + FLOATS
_ATOMICS = {
    "i32": ("min", "max", "both", "either", "differ"),
    "u32": ("add", "min", "max", "both", "either", "differ"),
    "u64": ("add", "min", "max", "both", "either", "differ"),
    "f32": ("add", "min", "max"),
    "f64": ("add", "min", "max"),
}


def _indented(lines):
    return [f"    {line}" for line in lines]


@dataclass(frozen=True)
class _Block:
    """Writes the statements of one block. `callees` are functions of one signature, `T(T, u32*)`."""

    scope: Scope
    assignable: dict[str, str]
    callees: tuple[str, ...] = ()
    callee_type: str = ""
    nesting: int = 0
    in_loop: bool = False

    def statements(self, count):
        kinds = [self._assignment] * 8
        if self.nesting < 2:
            kinds += [self._branch, self._branch, self._loop, self._switch, self._array]
        kinds += [self._call] * bool(self.callees) + [self._jump] * 2 * self.in_loop
        return [line for _ in range(count) for line in self.scope.random.choice(kinds)()]

    def _value(self, kind, depth=2):
        return self.scope.expression(kind, depth)

    def _decider(self, kind):
        return replace(self.scope, uniform=self.scope.random.random() < 0.25).expression(kind, 1)

    def _inner(self, **changes):
        return _indented(
            replace(self, nesting=self.nesting + 1, **changes).statements(self.scope.random.randint(1, 2))
        )

    def _assignment(self):
        name, kind = self.scope.random.choice(list(self.assignable.items()))
        return [f"note({name} = {self._value(kind, self.scope.random.randint(1, 3))});"]

    def _branch(self):
        otherwise = ["} else {", *self._inner()] if self.scope.random.random() < 0.5 else []
        return [f"if {self._decider('bool')} {{", *self._inner(), *otherwise, "}"]

    def _loop(self):
        turn = f"turn{self.nesting}"
        head = f"for (u32 {turn} = 0, turns = {self._decider('u32')} % 6; {turn} < turns; ++{turn}) {{"
        return [head, *self._inner(scope=self.scope.including({turn: "u32"}), in_loop=True), "}"]

    def _jump(self):
        return [f"if {self._decider('bool')} {self.scope.random.choice(('break', 'continue'))};"]

    def _switch(self):
        lines = [f"switch ({self._decider('u32')} % 5) {{"]
        for label in self.scope.random.sample(("case 0", "case 1", "case 2", "case 4", "default"), 3):
            lines += [f"{label}:", *_indented(self._assignment())]
            lines += ["    break;"] * (self.scope.random.random() < 0.7)
        return [*lines, "}"]

    def _array(self):
        """Short ones are kept in registers, and long ones in scratch."""
        kind, length = self.scope.random.choice(_SCALARS + VECTORS), self.scope.random.choice((3, 8, 16, 70))
        lines = [
            f"{kind} items[room<{kind}>({length})] = {{{', '.join(self._value(kind, 0) for _ in range(3))}}};"
        ]
        for _ in range(2):
            lines.append(f"items[{self._decider('u32')} % {length}] = {self._value(kind, 1)};")
            lines.append(f"note(items[{self._decider('u32')} % {self.scope.random.choice((3, length))}]);")
        return ["{", *_indented(lines), "}"]

    def _call(self):
        random, kind = self.scope.random, self.callee_type
        table = f"{kind} (*const table[])(Thread, {kind}, u32*) = {{{', '.join(self.callees)}}};"
        index = random.choice((self._decider("u32"), random.randrange(len(self.callees))))
        call = f"table[{index} % {len(self.callees)}](*this, {self._value(kind, 1)}, &local)"
        return ["{", *_indented([table, "u32 local = id;", f"note({call});", "note(local);"]), "}"]


def _callee(random, name, kind):
    scope = Scope(random, {"argument": kind})
    body = [*_Block(scope, scope.variables).statements(2), "*pointer += u32(history);", "return argument;"]
    return [
        f"struct In_{name} : Thread {{",
        *_indented([f"FUNCTION {kind} body({kind} argument, u32* pointer) {{", *_indented(body), "}"]),
        "};",
        f"NOT_INLINED {kind} {name}(Thread thread, {kind} argument, u32* pointer) {{",
        f"    return In_{name}{{thread}}.body(argument, pointer);",
        "}",
    ]


def _exchange(random, state, variables):
    name, kind = random.choice(list(variables.items()))
    other = random.choice([each for each, its in variables.items() if its == kind])
    operands, memory = (
        f"(&{state}::{name}, &{state}::{other})",
        random.choice(("Memory::lds", "Memory::global")),
    )
    choices = [
        f"vote<Vote::{random.choice(('ballot', 'ballot', 'any', 'all'))}>()",
        f"exchange<{memory}>{operands}",
    ]
    if kind in _ATOMICS:
        shuffle = random.choice(("index", "up", "down", "butterfly"))
        choices += [f"shuffle<Shuffle::{shuffle}, {random.choice((4, 16, 32))}>{operands}"] * 2
        choices += [
            f"atomic<{memory}, Atomic::{random.choice(_ATOMICS[kind])}, {random.choice((1, 4))}>{operands}"
        ] * 3
    return f"group.template {random.choice(choices)};"


def _kernel(random, name):
    state = name.capitalize()
    kinds = [
        random.choice(list(_ATOMICS)),
        random.choice(VECTORS),
        *random.choices(_SCALARS, k=VARIABLES - 2),
    ]
    variables = {f"v{number}": kind for number, kind in enumerate(kinds)}
    scope, callee_type = Scope(random, variables), random.choice(_SCALARS + VECTORS)
    callees = tuple(f"{name}_callee{number}" for number in range(random.choice((0, 2))))
    block = _Block(scope, variables, callees, callee_type)

    steps = [[f"{each} = {Scope(random).expression(kind, 0)};" for each, kind in variables.items()]]
    for _ in range(3):
        ending = [f"where = {scope.expression('u32', 1)};", f"joins = {scope.expression('bool', 1)};"]
        steps.append([*block.statements(3), *ending])
    steps.append(["put(0, history);", *(f"put({1 + row}, {each});" for row, each in enumerate(variables))])

    members, run = [f"{kind} {each};" for each, kind in variables.items()], []
    for number, step in enumerate(steps):
        members += [f"FUNCTION void step{number}() {{", *_indented(step), "}"]
        run.append(f"group.template each<&{state}::step{number}>();")
        run += [_exchange(random, state, variables)] * (0 < number < len(steps) - 1)
    members += ["template <class Group>", "static FUNCTION void run(Group& group) {", *_indented(run), "}"]
    functions = [line for callee in callees for line in _callee(random, callee, callee_type)]
    return [
        *functions,
        f"struct {state} : Thread {{",
        *_indented(members),
        "};",
        f"KERNEL({name}, {state})",
        "",
    ]


@dataclass(frozen=True)
class Program:
    """Many kernels share a program, because HIP's headers take longer to compile than one of them."""

    seed: int
    kernel_count: int

    @property
    def kernels(self):
        return [f"kernel{number}" for number in range(self.kernel_count)]

    def source(self):
        sizes = {
            "THREADS": THREADS,
            "BLOCKS": BLOCKS,
            "INPUT_ROWS": 4 * ROWS_OF_A_KIND,
            "OUTPUT_ROWS": OUTPUT_SHAPE[1],
        }
        lines = [*(f"#define {name} {size}" for name, size in sizes.items()), '#include "workgroup.h"', ""]
        for name in self.kernels:
            lines += _kernel(Random(f"{self.seed} {name}"), name)
        return "\n".join(lines)

    def inputs(self):
        random, count = np.random.default_rng(self.seed), BLOCKS * ROWS_OF_A_KIND * THREADS
        floats = [inputs.floats(random, count, dtype) for dtype in (np.float16, np.float32, np.float64)]
        return np.hstack(
            [inputs.words(each).reshape(BLOCKS, -1) for each in (inputs.integers(random, count), *floats)]
        )
