"""Writing ONNX nodes as expressions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

END = 2**31 - 1
Operand = Any
"""A `Value`, or a constant: floats become float32, and integers int64."""


@dataclass
class Graph:
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def value(self, name: str) -> Value:
        return Value(self, name)

    def __call__(self, kind: str, *operands: Operand, **attributes: Any) -> Value:
        return self.several(1, kind, *operands, **attributes)[0]

    def several(self, count: int, kind: str, *operands: Operand, **attributes: Any) -> list[Value]:
        inputs = [self._name(operand) for operand in operands]
        names = [f"{kind}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return [self.value(name) for name in names]

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, Value):
            return operand.name
        values = np.asarray(operand)
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64, copy=False)
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


@dataclass(frozen=True)
class Value:
    graph: Graph
    name: str

    def then(self, kind: str, *operands: Operand, **attributes: Any) -> Value:
        return self.graph(kind, self, *operands, **attributes)

    def __add__(self, other: Operand) -> Value:
        return self.then("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.then("Sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.then("Mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.then("Div", other)

    def cut(self, axis: int, start: int, end: Operand = END) -> Value:
        return self.then("Slice", [start], end if isinstance(end, Value) else [end], [axis])

    def take(self, indices: Operand, axis: int = 0) -> Value:
        return self.then("Gather", indices, axis=axis)

    def reshape(self, *shape: int) -> Value:
        return self.then("Reshape", shape)

    def length(self, axis: int) -> Value:
        """Of shape (1,)."""
        return self.then("Shape").cut(0, axis, axis + 1)

    def as_float(self) -> Value:
        return self.then("Cast", to=TensorProto.FLOAT)
