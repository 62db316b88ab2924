"""Numbers that find faults: the ends of each range, neighbours of powers of two, and plain ones."""

import numpy as np


def integers(random, count):
    """As 64-bit words, whose low parts serve the narrower types."""
    any_bits = random.integers(0, 1 << 64, count, np.uint64)
    edges = np.uint64(1) << random.choice([0, 7, 8, 15, 16, 23, 24, 31, 32, 63], count).astype(np.uint64)
    small = random.integers(-4, 5, count).astype(np.uint64)
    short = any_bits >> random.integers(0, 64, count, np.uint64)
    return np.choose(random.integers(0, 6, count), [any_bits, any_bits, small, edges + small, short, -short])


def floats(random, count, dtype):
    """Their NaNs are quiet, since C does not say what becomes of a signalling one."""
    info, word = np.finfo(dtype), np.dtype(f"u{np.dtype(dtype).itemsize}")
    any_bits = random.integers(0, 1 << 64, count, np.uint64).astype(word)
    special = [0, np.inf, np.nan, 1, 0.5, info.max, info.tiny, info.smallest_subnormal, 1 + info.eps]
    with np.errstate(all="ignore"):
        kinds = [
            any_bits.view(dtype),
            (any_bits >> random.integers(info.nexp - 2, info.bits, count).astype(word)).view(dtype),
            random.choice(np.array(special, dtype), count),
            (random.integers(0, 40, count) / 4).astype(dtype),
            (2.0 ** random.uniform(-12, 34 if info.bits > 16 else 15, count)).astype(dtype),
            random.normal(0, 3, count).astype(dtype),
        ]
        chosen = np.choose(random.choice(6, count, p=[0.15, 0.05, 0.08, 0.17, 0.2, 0.35]), kinds)
    signed = np.where(random.random(count) < 0.4, -chosen, chosen)
    return np.where(np.isnan(signed), dtype(np.nan), signed)


def words(values):
    """Each value in the low bits of a 64-bit word."""
    return np.ascontiguousarray(values).view(f"u{values.dtype.itemsize}").astype(np.uint64)
