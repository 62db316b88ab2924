"""The bugs. Each replaces one piece of text in one file under kernels/."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Area:
    """One source file and the tests of its kernels."""

    source: str
    tests: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Bug:
    name: str
    area: Area
    file: str
    right: str
    wrong: str
    dtypes: tuple[str, ...] = ("fp16", "fp32")
    only: Mapping[str, str] = field(default_factory=dict)
    """The axis and the value that the bug needs, which the diagnosis must name."""
    kind: str = "failure"

    def plant(self, source: str) -> str:
        if (count := source.count(self.right)) != 1:
            raise ValueError(f"{self.name}: {self.right!r} occurs {count} times in {self.file}, not once")
        return source.replace(self.right, self.wrong)


COLLECTIVES = Area(
    "primitives/collectives.hip",
    (
        "primitives/test_thread.py",
        "primitives/test_warp.py",
        "primitives/test_block.py",
        "primitives/test_far_collectives.py",
    ),
)
ELEMENTWISE = Area(
    "primitives/elementwise.hip",
    (
        "primitives/test_radix_key.py",
        "primitives/test_cache_policies.py",
        "primitives/test_quantize.py",
        "primitives/test_far_elementwise.py",
    ),
)
SEGMENTED = Area(
    "primitives/segmented.hip",
    (
        "primitives/test_segmented_reduce.py",
        "primitives/test_large_indices.py",
        "primitives/test_far_segmented.py",
    ),
)
SPMM = Area(
    "sparse/*.hip", tuple(f"sparse/test_spmm{part}.py" for part in ("", "_large", "_far", "_arguments"))
)
AREAS = (SPMM, SEGMENTED, COLLECTIVES, ELEMENTWISE)

BUGS = (
    Bug(
        name="reduce-assumes-wave32",
        area=COLLECTIVES,
        file="primitives/warp.h",
        right="distance < width; distance *= 2) {\n            const T right",
        wrong="distance < min(width, 32); distance *= 2) {\n            const T right",
        only={"wavefront": "wave64"},
    ),
    Bug(
        name="ballot-cut-to-32-bits",
        area=COLLECTIVES,
        file="primitives/warp.h",
        right="LaneMask(__ballot(vote))",
        wrong="LaneMask(unsigned(__ballot(vote)))",
        only={"wavefront": "wave64"},
    ),
    Bug(
        name="wave-index-assumes-wave64",
        area=COLLECTIVES,
        file="common/wave.h",
        right="threadIdx.x / kWavefront",
        wrong="threadIdx.x / 64",
        only={"wavefront": "wave32"},
    ),
    Bug(
        name="no-barrier-before-reading",
        area=COLLECTIVES,
        file="primitives/block.h",
        right="__syncthreads();  // the totals are written",
        wrong="",
    ),
    Bug(
        name="no-barrier-before-reuse",
        area=COLLECTIVES,
        file="primitives/block.h",
        right="__syncthreads();  // the scanned totals are read",
        wrong="",
    ),
    Bug(
        name="scan-swaps-its-operands",
        area=COLLECTIVES,
        file="primitives/warp.h",
        right="op(left, value)",
        wrong="op(value, left)",
    ),
    Bug(
        name="partial-warp-takes-one-more",
        area=COLLECTIVES,
        file="primitives/warp.h",
        right="rank() + distance < valid",
        wrong="rank() + distance <= min(valid, width - 1)",
    ),
    Bug(
        name="float-keys-sort-as-integers",
        area=ELEMENTWISE,
        file="primitives/radix_key.h",
        right="kIsFloat = !std::is_integral_v<Key>",
        wrong="kIsFloat = std::is_floating_point_v<Key>",
        only={"dtype": "fp16"},
    ),
    Bug(
        name="wide-value-moves-one-word",
        area=ELEMENTWISE,
        file="primitives/thread_memory.h",
        right="kCount = sizeof(T) / kBytes",
        wrong="kCount = 1",
        dtypes=("fp32", "complex128"),
        only={"dtype": "complex128"},
    ),
    Bug(
        name="copy-runs-one-past-the-end",
        area=ELEMENTWISE,
        file="primitives/elementwise.hip",
        right="if (i >= items.end) return;\n    const T value",
        wrong="if (i > items.end) return;\n    const T value",
    ),
    Bug(
        name="segment-offset-in-32-bits",
        area=SEGMENTED,
        file="primitives/range_reduce.h",
        right="for (int64_t at",
        wrong="for (unsigned at",
        kind="hang",
    ),
    Bug(
        name="segment-sum-kept-in-input-type",
        area=SEGMENTED,
        file="primitives/range_reduce.h",
        right="total = op(total, convert<Value>(items[i]));",
        wrong="total = convert<Value>(convert<T>(op(total, convert<Value>(items[i]))));",
        only={"dtype": "fp16"},
    ),
    Bug(
        name="long-segments-of-upper-lanes-lost",
        area=SEGMENTED,
        file="primitives/segmented_reduce.h",
        right="LaneMask owners = __ballot(is_long)",
        wrong="unsigned owners = __ballot(is_long)",
        only={"wavefront": "wave64"},
    ),
    Bug(
        name="last-of-equal-values-wins",
        area=SEGMENTED,
        file="primitives/operators.h",
        right="b.key < a.key",
        wrong="b.key > a.key",
    ),
    Bug(
        name="first-piece-starts-at-its-cut",
        area=SEGMENTED,
        file="primitives/segmented_reduce.h",
        right="max(cut, whole.begin)",
        wrong="cut",
    ),
    Bug(
        name="batch-0-always-read",
        area=SPMM,
        file="sparse/spmm_views.h",
        right="values[batch * entries_stride + entry]",
        wrong="values[entry]",
    ),
    Bug(
        name="index-base-ignored",
        area=SPMM,
        file="sparse/spmm_views.h",
        right="indices[batch * entries_stride + entry] - base",
        wrong="indices[batch * entries_stride + entry]",
    ),
    Bug(
        name="dense-offset-in-32-bits",
        area=SPMM,
        file="sparse/spmm_views.h",
        right="batch * batch_stride + row * row_stride + column * column_stride",
        wrong="unsigned(batch * batch_stride + row * row_stride + column * column_stride)",
    ),
    Bug(
        name="conjugate-of-a-lost",
        area=SPMM,
        file="sparse/spmm.hip",
        right="x.conjugate_a = p.operation_a == Operation::conjugate_transpose",
        wrong="x.conjugate_a = false",
        dtypes=("fp32", "complex64"),
        only={"dtype": "complex64"},
    ),
    Bug(
        name="row-sum-kept-in-input-type",
        area=SPMM,
        file="sparse/spmm_kernels.h",
        right="    return sums;",
        wrong="    for (Out& sum : sums.items) sum = convert<Out>(convert<In>(sum));\n    return sums;",
        only={"dtype": "fp16"},
    ),
    Bug(
        name="team-sum-assumes-wave32",
        area=SPMM,
        file="sparse/spmm_kernels.h",
        right="distance < 1 << plan.team_log2",
        wrong="distance < min(1 << plan.team_log2, 32)",
        only={"wavefront": "wave64"},
    ),
    Bug(
        name="no-barrier-after-finding-rows",
        area=SPMM,
        file="sparse/spmm_kernels.h",
        right="__syncthreads();",
        wrong="",
    ),
    Bug(
        name="zero-beta-still-reads-c",
        area=SPMM,
        file="sparse/spmm_kernels.h",
        right="beta == T{} ? T{} : beta * old",
        wrong="beta * old",
    ),
)
