"""Random expressions of a given type, from tables of forms.

In a form, T is that type, W the unsigned type in which it wraps, E a vector's element, and BITS a width.
`@T` is another expression of that type. `@integer` and `@float` are of any such type, and the same one
throughout the form; `@constant` is a constant of type T.
"""

import re
from dataclasses import dataclass, field, replace
from random import Random

INTEGERS = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
FLOATS = ("f16", "f32", "f64")
VECTORS = ("u8x4", "i16x2", "u16x2", "u32x4", "f16x2", "f32x2")

THREADS = 128
ROWS_OF_A_KIND = 8  # The inputs have this many rows of integers, and then of each of FLOATS.


def _forms(text):
    return tuple(form.strip() for line in text.strip().splitlines() for form in line.split(" ; "))


_INTEGER = _forms("""
    T(W(@T) + W(@T)) ; T(W(@T) - W(@T)) ; T(W(@T) * W(@T)) ; T(W(@T) * W(@T) + W(@T)) ; T(-W(@T))
    T(W(@T) + W(@T) + W(@T)) ; T(W(T(@integer)) * W(T(@integer)) + W(@T)) ; high_product(@T, @T)
    T(@T & @T) ; T(@T | @T) ; T(@T ^ @T) ; T(~@T) ; T((@T & @T) | @T) ; T(~(@T ^ @T) ^ (@T | ~@T))
    T(W(@T) << (@u32 & (BITS - 1))) ; T(@T >> (@u32 & (BITS - 1))) ; T((W(@T) << (@constant & 7)) + W(@T))
    T(@T >> (@constant & (BITS - 1)) & ((1u << (@constant & 15)) - 1)) ; T(W(@T & 0xffffff) * W(@u16))
    T(i64(i32(@u32 << 8) >> 8) * (i32(@u32 << 8) >> 8)) ; distance(@T, @T)
    quotient(@T, @T) ; rest(@T, @T) ; quotient(@T, @constant) ; rest(@T, @constant)
    least(@T, @T) ; greatest(@T, @T) ; least(greatest(@T, @constant), @constant) ; least(least(@T, @T), @T)
    saturated_sum(@T, @T) ; saturated_difference(@T, @T) ; T(@bool ? @T : @T) ; T(W(@T) + @bool)
    T(@integer) ; T(@integer) ; to_integer<T>(@float) ; T(bits(@float)) ; T(binary_exponent(@f32))
    T(__builtin_popcount(@u32)) ; T(__builtin_popcountll(@u64)) ; T(leading_zeros(@u32))
    T(leading_zeros(@u64)) ; T(__builtin_parity(@u32))
    T(__builtin_ffs(@i32)) ; T(__builtin_ffsll(@i64)) ; T(__builtin_clrsb(@i32)) ; T(binary_exponent(@f64))
    T(__builtin_bitreverseBITS(@T)) ; T(__builtin_rotateleftBITS(@T, @u8)) ; T(__builtin_bswap32(@u32))
    T(__builtin_bswap64(@u64)) ; T(__builtin_bswap16(@u16)) ; T(permuted_bytes(@u32, @u32, @u32))
    T(@u8x4[@u32 & 3]) ; T(@u32x4[@u32 & 3]) ; T(@i16x2.y) ; T(@u16x2.x) ; T(__builtin_bit_cast(u32, @u8x4))
""")
_FLOAT = _forms("""
    T(@T + @T) ; T(@T - @T) ; T(@T * @T) ; T(@T / @T) ; T(@T * @T + @T) ; fused(@T, @T, @T) ; T(-@T)
    T(@T + @T) ; T(@T * @T) ; fused(@T, @constant, @T) ; fused(@T, @T, @constant) ; fused(T(-@T), @T, T(-@T))
    minimum(@T, @T) ; maximum(@T, @T) ; minimum(maximum(@T, T(0)), T(1)) ; maximum(maximum(@T, @T), @T)
    minimum(maximum(@T, @constant), @constant) ; T(@bool ? @T : @T) ; least(@T, @T) ; T(@float) ; T(@integer)
    T(__builtin_elementwise_abs(@T)) ; T(__builtin_elementwise_copysign(@T, number(@T)))
    T(__builtin_elementwise_floor(@T))
    T(__builtin_elementwise_ceil(@T)) ; T(__builtin_elementwise_trunc(@T))
    T(__builtin_elementwise_roundeven(@T)) ; T(through_bf16(@f32)) ; T(@f16x2.y) ; T(@f32x2[@u32 & 1])
""")
_OF_ONE_TYPE = {
    "f16": _forms("T(sqrtf(@T)) ; T(fused(f32(@T), f32(@T), @f32))"),
    "f32": _forms("""
        sqrtf(@T) ; nearest(@T) ; ldexpf(@T, @i8) ; fmodf(@T, @T) ; fused(f32(@f16), f32(@f16), @T)
        through_bf16(through_bf16(@T) * through_bf16(@T))
    """),
    "f64": _forms("sqrt(@T) ; nearest(@T) ; ldexp(@T, @i16 >> 4) ; fmod(@T, @T)"),
}
_BOOL = _forms("""
    @integer < @integer ; @integer <= @integer ; @integer > @integer ; @integer >= @integer
    (@integer & 3) == (@integer & 3) ; @integer != @integer ; @bool && @bool ; @bool || @bool ; @bool != @bool
    @float < @float ; @float <= @float ; @float > @float ; @float >= @float ; @float == @float ; !@bool
    @float != @float ; __builtin_islessgreater(@float, @float) ; __builtin_isunordered(@float, @float)
    __builtin_isfinite(@float) ; __builtin_isnormal(@float) ; __builtin_isinf(@float)
    sum_overflows(@integer, @integer) ; product_overflows(@integer, @integer)
""")
_VECTOR = _forms("@T + @T ; @T - @T ; @T * @T ; @T * @T + @T ; @bool ? @T : @T ; T(@E)")
_INTEGER_VECTOR = _forms("""
    @T ^ @T ; @T >> (@T & E(7)) ; __builtin_elementwise_min(@T, @T) ; __builtin_elementwise_max(@T, @T)
    __builtin_elementwise_add_sat(@T, @T) ; __builtin_elementwise_sub_sat(@T, @T)
""")


def _forms_of(kind):
    if kind in VECTORS:
        shuffled = ("T(@T.yx)", "T(@T.yy)") if kind.endswith("2") else ("T(@T.wxxz)",)
        if kind.startswith("f"):
            return (*_VECTOR, *shuffled, "fused(@T, @T, @T)", "-@T")
        wrapping = (*_VECTOR, "@T << (@T & E(7))") if kind.startswith("u") else ("T(@u16x2)",)
        return (*wrapping, *_INTEGER_VECTOR, *shuffled)
    if kind in FLOATS:
        return _FLOAT + _OF_ONE_TYPE[kind]
    return _BOOL if kind == "bool" else _INTEGER


@dataclass(frozen=True)
class Scope:
    """What an expression may read. A uniform one is the same in all threads, so scalar units compute it."""

    random: Random
    variables: dict[str, str] = field(default_factory=dict)
    uniform: bool = False

    def including(self, variables):
        return replace(self, variables=self.variables | variables)

    def expression(self, kind, depth):
        if depth <= 0 and kind != "bool":
            return self._leaf(kind)
        scope = replace(self, uniform=True) if self.random.random() < 0.08 else self
        forms = [form for form in _forms_of(kind) if depth > 0 or "@bool" not in form]
        element = kind.partition("x")[0]
        names = {"T": kind, "E": element, "W": "u64" if kind.endswith("64") else "u32"}
        form = re.sub(r"\b[TEW]\b", lambda name: names[name[0]], self.random.choice(forms))
        chosen = {"integer": self.random.choice(INTEGERS), "float": self.random.choice(FLOATS)}

        def operand(found):
            if found[1] == "constant":
                return self._constant(kind)
            return scope.expression(chosen.get(found[1], found[1]), depth - self.random.choice((1, 1, 2)))

        return "(" + re.sub(r"@(\w+)", operand, form.replace("BITS", element[1:])) + ")"

    def _leaf(self, kind):
        names = [name for name, its in self.variables.items() if its == kind and not self.uniform]
        luck = self.random.random()
        if names and luck < 0.55:
            return self.random.choice(names)
        if kind in VECTORS:
            element, count = kind.split("x")
            return f"{kind}{{{', '.join(self._leaf(element) for _ in range(int(count)))}}}"
        return self._constant(kind) if luck > 0.88 else self.input(kind)

    def input(self, kind):
        row = self.random.randrange(ROWS_OF_A_KIND)
        row += ROWS_OF_A_KIND * (1 + FLOATS.index(kind)) if kind in FLOATS else 0
        if self.uniform or self.random.random() < 0.15:
            return f"shared<{kind}>({row}, {self.random.randrange(THREADS)})"
        return f"own<{kind}>({row})"

    def _constant(self, kind):
        """Those that an instruction holds inline are as likely as literals."""
        random = self.random
        if kind in FLOATS:
            inline = random.choice((0.0, 0.5, 1.0, 2.0, 4.0, 0.15915494309189535)) * random.choice((1, -1))
            return f"{kind}({random.choice((inline, inline, random.gauss(0, 10), random.randrange(99)))!r})"
        edge = (1 << random.randrange(int(kind[1:]))) - random.randrange(2)
        value = random.choice((random.randint(-17, 65), random.randint(1, 9), edge, random.getrandbits(64)))
        return f"{kind}({value % (1 << 64):#x}ull)"
