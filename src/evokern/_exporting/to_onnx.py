"""A lowered model as an ONNX graph of doubles. A vector is a tensor of shape (rows, length), or (1, length)."""

import json
from typing import Any

import numpy as np

from evokern import __version__
from evokern._exporting.models import Input, Lowered
from evokern._lowering.vectors import Vector
from evokern._runtime.warning import warn
from evokern._typing import Array
from evokern.kernels._leaves.loops import NO_CAP

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise ImportError("Exporting to ONNX needs the onnx package. Install it with: pip install onnx") from None

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
_PAIRS_PER_ROW = 4096  # differences held at once, so that a row's memory does not grow with features times centres
_ELEMENTWISE = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "minimum": "Min",
    "maximum": "Max",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "sin": "Sin",
    "tanh": "Tanh",
}
_TESTS = {"less": "Less", "isnan": "IsNaN"}


def printed(model: Lowered) -> bytes:
    names = _input_names(model)
    graph = _Graph(prefix="_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names)))
    columns = [graph.column(name, column) for name, column in zip(names, model.inputs, strict=True)]
    result = graph.run(model.program.steps, graph.node("Concat", *columns, axis=1))
    graph.nodes.append(helper.make_node("Split", [result], model.outputs, axis=1))
    inputs = [
        helper.make_tensor_value_info(
            name, TensorProto.DOUBLE if each.levels is None else TensorProto.STRING, ["rows", 1]
        )
        for name, each in zip(names, model.inputs, strict=True)
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", model.width]) for name in model.outputs]
    file = helper.make_model(
        helper.make_graph(graph.nodes, "evokern", inputs, outputs, graph.tensors),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="evokern",
        producer_version=__version__,
    )
    if model.classes:
        helper.set_model_props(file, {"classes": json.dumps(model.classes)})
    return file.SerializeToString()


def _input_names(model: Lowered) -> list[str]:
    """ONNX allows no empty name, and none that an output has."""
    names = [column.name for column in model.inputs]
    for position, name in enumerate(names):
        if name in ("", *model.outputs):
            renamed = f"{name}_"
            while renamed in names:
                renamed += "_"
            warn(f"ONNX cannot have an input named {name!r} here, so that column's input is {renamed!r}.")
            names[position] = renamed
    return names


def _is_nearly_neutral(step: Vector) -> bool:
    """onnxruntime drops a fixed term or factor that is 0 or 1 in single precision."""
    return step.operation == "constant" and step.length == 1 and 0 < min(abs(step.data - [0, 1])) < 1e-7


class _Graph:
    def __init__(self, prefix: str) -> None:
        """No input's name starts with the prefix."""
        self.nodes: list[Any] = []
        self.tensors: list[Any] = []
        self._prefix = prefix

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        named = [each if isinstance(each, str) else self._tensor(each) for each in inputs]
        name = f"{self._prefix}v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, named, [name], **attributes))
        return name

    def column(self, name: str, column: Input) -> str:
        if column.levels is None:
            return name
        codes = self.node(
            "LabelEncoder",
            name,
            domain="ai.onnx.ml",
            keys_strings=["", *column.levels],
            values_int64s=range(1, len(column.levels) + 2),
            default_int64=0,
        )
        return self.node("Gather", np.array([-1, np.nan, *range(len(column.levels))]), codes)

    def run(self, steps: list[Vector], row: str) -> str:
        """The name of the last step, with a row for each of the input's."""
        names: dict[Vector, str] = {}
        fixed: set[Vector] = set()  # the steps that have a single row
        rows = self.node("Shape", self.node("Gather", row, np.array([0]), axis=1))

        def for_each_row(step: Vector) -> str:
            return self.node("Expand", names[step], rows) if step in fixed else names[step]

        for step in steps:
            if step.operation == "row":
                names[step] = row
            elif step.operation == "join":
                names[step] = self.node("Concat", *map(for_each_row, step.operands), axis=1)
            elif _is_nearly_neutral(step):
                names[step] = self.node("Expand", step.data, rows)
            else:
                names[step] = self._step(step, *(names[operand] for operand in step.operands))
                if fixed.issuperset(step.operands):
                    fixed.add(step)
        return for_each_row(steps[-1])

    def _step(self, step: Vector, *operands: str) -> str:
        match step.operation:
            case "constant":
                return self._tensor(step.data[None])
            case "less" | "isnan":
                return self.node("Cast", self.node(_TESTS[step.operation], *operands), to=TensorProto.DOUBLE)
            case "where":
                return self.node("Where", self.node("Cast", operands[0], to=TensorProto.BOOL), *operands[1:])
            case "take":
                return self.node("Gather", *operands, step.data.astype(np.int64), axis=1)
            case "largest":
                return self.node("ReduceMax", *operands, axes=[1])
            case "matmul":
                # onnxruntime would fold a factor next to a MatMul into it, in single precision.
                return self.node("Gemm", *operands, step.data)
            case "distances" | "squared_distances":
                return self._distances(step, *operands)
        return self.node(_ELEMENTWISE[step.operation], *operands)

    def _distances(self, step: Vector, row: str) -> str:
        caps, centres, total = step.data[:, 0], step.data[:, 1:], ""
        group = max(1, _PAIRS_PER_ROW // step.length)
        for own in np.split(np.arange(len(caps), dtype=np.int64), range(group, len(caps), group)):
            gaps = self.node("Sub", self.node("Gather", row, own[:, None], axis=1), centres[own])
            is_capped, is_squared = (caps[own] < NO_CAP).any(), step.operation == "squared_distances"
            if is_capped or not is_squared:
                gaps = self.node("Abs", gaps)
            if is_capped:
                gaps = self.node("Min", gaps, caps[own, None])
            part = self.node(
                "ReduceSum", self.node("Mul", gaps, gaps) if is_squared else gaps, np.array([1]), keepdims=0
            )
            total = self.node("Add", total, part) if total else part
        return total

    def _tensor(self, values: Array) -> str:
        self.tensors.append(numpy_helper.from_array(values, f"{self._prefix}c{len(self.tensors)}"))
        return self.tensors[-1].name
