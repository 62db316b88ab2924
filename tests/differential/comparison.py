"""Runs one program on the host and on simulated GPUs, and says where their bits differ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tests.differential.bench import Bench, output_of
from tests.differential.expressions import THREADS
from tests.differential.programs import BLOCKS, OUTPUT_SHAPE, Program

# HIP may fuse a product into a sum unless told not to. The programs read their inputs as any type.
_EXACT = ("-ffp-contract=off", "-fno-strict-aliasing", "-w")


@dataclass
class Comparison:
    bench: Bench
    program: Program

    @cached_property
    def source(self):
        path = self.bench.folder / f"seed{self.program.seed}.hip"
        path.write_text(self.program.source())
        return path

    @cached_property
    def _host_program(self):
        """Unoptimised, so that it shares no fault of the optimiser with the GPU's code."""
        (as_cpp := self.source.with_suffix(".cpp")).write_text(f'#include "{self.source.name}"\n')
        return self.bench.compile(as_cpp, self.source.stem, "-O0", "-fexcess-precision=16", *_EXACT)

    def differences(self, target, *flags):
        """A line for each kernel whose results are not the host's."""
        inputs, kernels = self.program.inputs(), self.program.kernels
        wanted = np.frombuffer(output_of([self._host_program, target.wave], inputs.tobytes()), np.uint64)
        wanted = wanted.reshape(len(kernels), *OUTPUT_SHAPE)
        code = self.bench.code_object(self.source, target, *_EXACT, *flags)
        got = self.bench.run(code, target, kernels, inputs, like=wanted[0], threads=THREADS, blocks=BLOCKS)
        return [
            _described(kernel, got[kernel], host)
            for kernel, host in zip(kernels, wanted, strict=True)
            if not np.array_equal(got[kernel], host)
        ]


def _described(kernel, got, wanted):
    places = np.argwhere(got != wanted)
    block, row, thread = place = tuple(max(places, key=lambda place: place[1] > 0))
    name = f"v{row - 1}" if row else "the history"
    return (
        f"{kernel}: {len(places)} of {got.size} values differ; in block {block}, thread {thread}, "
        f"{name} is {got[place]:#x}, and on the host {wanted[place]:#x}"
    )
