# mypy: ignore-errors
"""A suite in the manner of PyTorch's own: 50 operators in four dtypes give the same for strided inputs."""

import torch
from torch.testing._internal.common_device_type import instantiate_device_type_tests, ops
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import TestCase
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
OPERATORS = [
    op
    for op in op_db
    if isinstance(op, UnaryUfuncInfo | BinaryUfuncInfo) and set(DTYPES) <= op.supported_dtypes(DEVICE)
][:50]


class TestLayouts(TestCase):
    @ops(OPERATORS, allowed_dtypes=DTYPES)
    def test_strides_do_not_matter(self, device, dtype, op):
        for sample in op.reference_inputs(device, dtype):
            strided = sample.noncontiguous()
            self.assertEqual(
                op(strided.input, *strided.args, **strided.kwargs),
                op(sample.input, *sample.args, **sample.kwargs),
            )


instantiate_device_type_tests(TestLayouts, globals(), only_for=DEVICE)
