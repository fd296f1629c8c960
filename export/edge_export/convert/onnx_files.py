"""PyTorch to ONNX, and ONNX to int8."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from edge_export.models.base import Model
from spatial_edge.inference.ort import OnnxNetwork, import_onnxruntime

OPSET = 18
IR_VERSION = 8  # the opset's own, so that older runtimes load the file
# Which inputs hold weights. Large GRU weights pass through slices that reorder the gates.
WEIGHTED = {"MatMul": [1], "Gemm": [1], "Conv": [1], "Gather": [0], "GRU": [1, 2], "Slice": [0]}
COMPUTABLE = ("MatMul", "Gemm", "Conv")  # in int8; the others' weights are only stored so

load = OnnxNetwork


def _tidied(model: onnx.ModelProto) -> bytes:
    """Without the exporter's notes, which hold stack traces with the author's paths."""
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
        part.ClearField("doc_string")
    model.ir_version = IR_VERSION
    return model.SerializeToString()


def convert(model: Model) -> bytes:
    import_onnxruntime()
    inputs = model.example_inputs()
    program = torch.onnx.export(
        model,
        tuple(inputs.values()),
        input_names=list(inputs),
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return _tidied(program.model_proto)


def _layers(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    """By the name of its weights, the nodes that use each layer."""
    constants = {t.name for t in graph.initializer if t.data_type == onnx.TensorProto.FLOAT}
    layers: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.node:
        for name in (node.input[index] for index in WEIGHTED.get(node.op_type, ())):
            if name in constants:
                layers.setdefault(name, []).append(node)
    return layers


def layer_sizes(content: bytes) -> dict[str, int]:
    graph = onnx.load_from_string(content).graph
    layers = _layers(graph)
    return {t.name: int(np.prod(t.dims)) for t in graph.initializer if t.name in layers}


def _store_as_int8(graph: onnx.GraphProto, name: str, user: onnx.NodeProto) -> None:
    """ONNX Runtime folds Cast and Mul into float weights as it loads; DequantizeLinear it keeps."""
    tensor = next(tensor for tensor in graph.initializer if tensor.name == name)
    weights = numpy_helper.to_array(tensor)
    transposed = any(setting.name == "transB" and setting.i for setting in user.attribute)
    outputs = 0 if user.op_type == "Conv" or transposed else weights.ndim - 1
    others = tuple(axis for axis in range(weights.ndim) if axis != outputs)
    scale = np.maximum(np.abs(weights).max(others, keepdims=True) / 127, np.float32(1e-12))
    steps = np.round(weights / scale).astype(np.int8)
    tensor.CopyFrom(numpy_helper.from_array(steps, f"{name}.int8"))
    graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
    cast = helper.make_node("Cast", [tensor.name], [f"{name}.steps"], to=onnx.TensorProto.FLOAT)
    graph.node.insert(0, helper.make_node("Mul", [f"{name}.steps", f"{name}.scale"], [name]))
    graph.node.insert(0, cast)


class _Feeds:
    """Calibration data, as ONNX Runtime's quantizer reads it."""

    def __init__(self, names: Sequence[str], calls: Sequence[Sequence[np.ndarray]]) -> None:
        self._feeds = (dict(zip(names, call, strict=True)) for call in calls)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _compute_in_int8(
    model: onnx.ModelProto, nodes: list[str], calibration: Sequence[Sequence[np.ndarray]] | None
) -> onnx.ModelProto:
    import_onnxruntime()
    from onnxruntime import quantization

    # Without reduce_range, int8 products saturate on x86 processors that lack VNNI.
    options = {"nodes_to_quantize": nodes, "per_channel": True, "reduce_range": True}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "float.onnx", Path(folder) / "int8.onnx"
        onnx.save(model, source)
        if calibration:
            feeds = _Feeds([tensor.name for tensor in model.graph.input], calibration)
            quantization.quantize_static(source, target, feeds, **options)
        else:
            quantization.quantize_dynamic(source, target, **options)
        return onnx.load(target)


def quantize(
    content: bytes,
    stored: Collection[str],
    computed: Collection[str],
    calibration: Sequence[Sequence[np.ndarray]] | None,
) -> bytes:
    model = onnx.load_from_string(content)
    nodes, able = [], [kind for kind in COMPUTABLE if calibration or kind != "Conv"]
    for name, users in _layers(model.graph).items():
        if name in computed and users[0].op_type in able:
            # The dynamic quantizer turns a Gemm into a MatMul with this suffix.
            nodes += [node.name + suffix for node in users for suffix in ("", "_MatMul")]
        elif name in computed or name in stored:
            _store_as_int8(model.graph, name, users[0])
    return _tidied(_compute_in_int8(model, nodes, calibration) if nodes else model)
