from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Array, Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import kernel, tensor_at


def _describe(tensors: Any, out: Any) -> None:
    listed, desc = asc.ListTensorDesc(), asc.TensorDesc(asc.int32)
    listed.init(tensors)
    desc.set_shape_addr(asc.array(asc.uint64, 2))
    listed.get_desc(desc, 1)
    answers = (
        listed.get_size(),
        desc.get_dim(),
        desc.get_index(),
        desc.get_shape(0),
        desc.get_shape(1),
        desc.get_data_obj().get_value(0),
        tensor_at(desc.get_data_ptr()).get_value(19),
        tensor_at(listed.get_data_ptr(2, asc.int32)).get_value(1),
    )
    for k, answer in enumerate(answers):
        tensor_at(out).set_value(k, answer)


def _described() -> Array:
    shapes, out = ((2, 3), (4, 5), (1, 2)), np.zeros(8, np.int32)
    tensors = [np.arange(m * n, dtype=np.int32).reshape(m, n) + 100 * k for k, (m, n) in enumerate(shapes)]
    kernel[1](tensors, out, _describe)
    return out


def list_tensor_desc_get_desc() -> Cases:
    yield Scenario("a list of three", _described, np.array([3, 2, 1, 4, 5, 100, 119, 201], np.int32))
