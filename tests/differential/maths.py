"""HIP's maths library against wider arithmetic on the host, over the whole range of each type.

The limits, in units in the last place, are OpenCL's, which AMD's library is built to meet. HIP's own manual
gives only the error at one point of a short range.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from tests.differential import inputs

THREADS, BLOCKS = 256, 8
TYPES = {"f32": np.float32, "f64": np.float64}


@dataclass(frozen=True)
class Function:
    name: str
    limit: float
    reference: Callable
    arity: int = 1
    up_to: float = np.inf  # The largest magnitude tried, where the reference is no good beyond.
    smallest_unit_at: float = 0  # Near its zeros, the error is measured in units of this.
    of_magnitude: bool = False  # It is given |x|.

    def tried(self, x):
        """Where the reference is good. SciPy's overflow at denormal doubles."""
        return ~((abs(x) > self.up_to) | (np.isfinite(self.up_to) & (x != 0) & (abs(x) < 1e-300)))


def _in_double(function):
    """SciPy has nothing wider, so the limits of these allow for its error too."""
    return lambda x: function(x.astype(np.float64))


def _sine_of_half_turns(x):
    rest = np.fmod(x, 2)
    whole = np.rint(rest)
    return np.sin((rest - whole) * 4 * np.arctan(np.longdouble(1))) * (-1) ** whole


FUNCTIONS = (
    *(
        Function(name, limit, getattr(np, name.replace("a", "arc", 1) if name[0] == "a" else name))
        for limit, names in {
            0: "floor ceil trunc rint fabs",
            2: "cbrt log1p",
            3: "exp exp2 expm1 log log2 log10 sqrt",
            4: "sin cos sinh cosh asin acos asinh acosh",
            5: "tan tanh atan atanh",
        }.items()
        for name in names.split()
    ),
    Function("exp10", 3, lambda x: 10**x),
    Function("rsqrt", 2, lambda x: 1 / np.sqrt(x)),
    Function("rcbrt", 2, lambda x: 1 / np.cbrt(x)),
    Function("sinpi", 4, _sine_of_half_turns),
    Function("cospi", 4, lambda x: _sine_of_half_turns(0.5 - abs(np.fmod(x, 2)))),
    Function("round", 0, lambda x: np.trunc(x + np.copysign(0.5, x))),
    Function("logb", 0, lambda x: np.floor(np.log2(abs(x)))),
    Function("atan2", 6, np.arctan2, 2),
    Function("pow", 16, np.power, 2),
    Function("hypot", 4, np.hypot, 2),
    Function("rhypot", 4, lambda x, y: 1 / np.hypot(x, y), 2),
    Function("fmod", 0, np.fmod, 2),
    Function("fmin", 0, np.fmin, 2),
    Function("fmax", 0, np.fmax, 2),
    Function("fdim", 0.501, lambda x, y: np.where(x <= y, 0, x - y), 2),
    Function("erf", 16, _in_double(special.erf)),
    Function("erfc", 32, _in_double(special.erfc), up_to=4),
    Function("erfcx", 32, _in_double(special.erfcx), up_to=4),
    Function("erfinv", 16, _in_double(special.erfinv)),
    Function("erfcinv", 16, _in_double(special.erfcinv), up_to=3, smallest_unit_at=1),
    Function("normcdf", 32, _in_double(special.ndtr), up_to=4),
    Function("normcdfinv", 16, _in_double(special.ndtri)),
    Function("tgamma", 16, _in_double(special.gamma), up_to=30, of_magnitude=True),
    Function("lgamma", 16, _in_double(special.gammaln), up_to=1e30, smallest_unit_at=1, of_magnitude=True),
    *(
        Function(name, 16, _in_double(getattr(special, name)), up_to=100, smallest_unit_at=1)
        for name in ("j0", "j1", "y0", "y1")
    ),
    Function("cyl_bessel_i0", 16, _in_double(special.i0), up_to=30),
    # Below -8, AMD's library takes the root of the negative argument, and gives NaN.
    Function("cyl_bessel_i1", 16, _in_double(special.i1), up_to=30, of_magnitude=True),
)


def source():
    lines = ['#include "values.h"']
    for row, (kind, suffix) in enumerate((("f32", "f"), ("f64", ""))):
        for function in FUNCTIONS:
            first = f"fabs{suffix}(x)" if function.of_magnitude else "x"
            lines.append(
                f'extern "C" __global__ void {function.name}_{kind}(const f64* in, f64* out) {{'
                f" const u32 at = blockIdx.x * {THREADS} + threadIdx.x, count = {THREADS * BLOCKS};"
                f" const {kind} x = in[{2 * row} * count + at], y = in[{2 * row + 1} * count + at];"
                f" out[at] = {function.name}{suffix}({', '.join((first, 'y')[: function.arity])}); }}"
            )
    return "\n".join(lines)


def errors_in_units(got, wanted, dtype, smallest_unit_at=0):
    """A NaN or an infinity must be met exactly."""
    rounded = wanted.astype(dtype)
    unit = np.spacing(np.clip(abs(rounded), smallest_unit_at, np.finfo(dtype).max / 2).astype(dtype))
    same = (got == rounded) & np.isinf(got) | np.isnan(got) & np.isnan(wanted)
    return np.where(same, 0, np.nan_to_num(abs(got - wanted) / unit, nan=np.inf))


def differences(bench, target, seed):
    """A line for each function that exceeds its limit."""
    (path := bench.folder / "maths.hip").write_text(source())
    random, count = np.random.default_rng(seed), THREADS * BLOCKS
    rows = np.array(
        [inputs.floats(random, count, dtype) for dtype in TYPES.values() for _ in "xy"], np.float64
    )
    kernels = [f"{function.name}_{kind}" for kind in TYPES for function in FUNCTIONS]
    code = bench.code_object(path, target)
    outputs = bench.run(code, target, kernels, rows, like=rows[0], threads=THREADS, blocks=BLOCKS)
    found = []
    for (kind, dtype), both in zip(TYPES.items(), rows.reshape(2, 2, -1), strict=True):
        for function in FUNCTIONS:
            arguments, got = both[: function.arity].astype(np.longdouble), outputs[f"{function.name}_{kind}"]
            with np.errstate(all="ignore"):
                wanted = function.reference(*(abs(arguments) if function.of_magnitude else arguments))
                errors = errors_in_units(got, wanted, dtype, function.smallest_unit_at)
            errors[~function.tried(arguments[0])] = 0
            if errors[worst := errors.argmax()] > function.limit:
                call = f"{function.name}({', '.join(map(str, both[: function.arity, worst]))})"
                found.append(
                    f"{call} in {kind} is {got[worst]}, not "
                    f"{wanted[worst]}: {errors[worst]:.3g} units off, where {function.limit} are allowed"
                )
    return found
