"""Writes the small ONNX models of tests/fixtures/onnx into the given folder."""

import sys
from pathlib import Path

import onnx
from onnx import TensorProto as T
from onnx.helper import (
    make_graph,
    make_map_type_proto,
    make_model,
    make_opsetid,
    make_optional_type_proto,
    make_sequence_type_proto,
    make_tensor,
    make_tensor_sequence_value_info,
    make_tensor_type_proto,
    make_value_info,
)
from onnx.helper import make_node as node
from onnx.helper import make_tensor_value_info as slot

LAYERS = 11  # Enough for 10 to sort before 2 as text.


def optional(name, shape):
    return make_value_info(name, make_optional_type_proto(make_tensor_type_proto(T.FLOAT, shape)))


def masked():
    """The mask broadcasts, so ONNX Runtime takes one of the wrong batch size."""
    nodes = [
        node("Mul", ["ids", "mask"], ["kept"]),
        node("ReduceSum", ["kept", "axes"], ["total"], keepdims=0),
    ]
    inputs = [slot(name, T.INT64, ["batch", "seq"]) for name in ["ids", "mask"]]
    outputs = [slot("kept", T.INT64, ["batch", "seq"]), slot("total", T.INT64, ["batch"])]
    return nodes, inputs, outputs, [make_tensor("axes", T.INT64, [1], [1])]


def cache(total="past + seq"):
    """Layer n appends x + n to its keys and -(x + n) to its values."""
    nodes, inputs, outputs, constants = [], [slot("x", T.FLOAT, ["batch", "seq", 2])], [], []
    for n in range(LAYERS):
        constants.append(make_tensor(f"shift{n}", T.FLOAT, [], [n]))
        nodes += [node("Add", ["x", f"shift{n}"], [f"key{n}"]), node("Neg", [f"key{n}"], [f"value{n}"])]
        for part in ["key", "value"]:
            past, present = f"past_key_values.{n}.{part}", f"present.{n}.{part}"
            nodes.append(node("Concat", [past, f"{part}{n}"], [present], axis=1))
            inputs.append(slot(past, T.FLOAT, ["batch", "past", 2]))
            outputs.append(slot(present, T.FLOAT, ["batch", total, 2]))
    return nodes, inputs, outputs, constants


def misdeclared_cache():
    """It claims that the cache does not grow."""
    return cache(total="past")


def optionals():
    """y is x * scale, plus bias if there is one; scale has a default, and echo is bias."""

    def branch(name, nodes):
        return make_graph(nodes, name, [], [slot(name, T.FLOAT, ["n"])])

    biased = [node("OptionalGetElement", ["bias"], ["offset"]), node("Add", ["scaled", "offset"], ["sum"])]
    plain = [node("Identity", ["scaled"], ["same"])]
    nodes = [
        node("Mul", ["x", "scale"], ["scaled"]),
        node("OptionalHasElement", ["bias"], ["has"]),
        node("If", ["has"], ["y"], then_branch=branch("sum", biased), else_branch=branch("same", plain)),
        node("Identity", ["bias"], ["echo"]),
    ]
    inputs = [slot("x", T.FLOAT, ["n"]), optional("bias", ["n"]), slot("scale", T.FLOAT, [])]
    outputs = [slot("y", T.FLOAT, ["n"]), optional("echo", ["n"])]
    return nodes, inputs, outputs, [make_tensor("scale", T.FLOAT, [], [2])]


def strings():
    nodes = [node("StringConcat", ["text", "text"], ["twice"])]
    return nodes, [slot("text", T.STRING, ["n"])], [slot("twice", T.STRING, ["n"])], []


def passthrough():
    """An input of unknown rank for each dtype, which is also an output."""
    names = "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 BFLOAT16 FLOAT DOUBLE STRING"
    slots = [slot(name, getattr(T, name), None) for name in [*names.split(), "FLOAT8E4M3FN", "FLOAT8E5M2"]]
    return [], slots, slots, []


def sequence_output():
    nodes = [node("Neg", ["x"], ["y"]), node("SequenceConstruct", ["x", "y"], ["both"])]
    outputs = [slot("y", T.FLOAT, [2]), make_tensor_sequence_value_info("both", T.FLOAT, [2])]
    return nodes, [slot("x", T.FLOAT, [2])], outputs, []


def sequence_input():
    nodes = [node("SequenceLength", ["items"], ["count"])]
    return nodes, [make_tensor_sequence_value_info("items", T.FLOAT, [2])], [slot("count", T.INT64, [])], []


def classifier(key, **labels):
    """As scikit-learn exports one: `best` is each row's class, and `y` its scores by label."""
    nodes = [
        node("ArgMax", ["x"], ["best"], axis=1, keepdims=0),
        node("ZipMap", ["x"], ["y"], domain="ai.onnx.ml", **labels),
    ]
    scores = make_sequence_type_proto(make_map_type_proto(key, make_tensor_type_proto(T.FLOAT, [])))
    outputs = [slot("best", T.INT64, ["n"]), make_value_info("y", scores)]
    return nodes, [slot("x", T.FLOAT, ["n", 3])], outputs, []


def numbered_classes():
    return classifier(T.INT64, classlabels_int64s=[300, -1, 7])


def named_classes():
    return classifier(T.STRING, classlabels_strings=["cat", "St. Bernard", ""])


def placeholders():
    """Each placeholder stands for two axes, and `n` is a real name."""
    dims = ["?", "?", "None", "None", "-1", "-1", "n", "n"]
    return [node("Neg", ["x"], ["y"])], [slot("x", T.FLOAT, dims)], [slot("y", T.FLOAT, dims)], []


def ragged():
    """Negates the values of a ragged tensor."""
    nodes = [
        node("Neg", ["rows.values"], ["negated.values"]),
        node("Identity", ["rows.row_splits.0"], ["negated.row_splits.0"]),
    ]

    def parts(name):
        return [slot(f"{name}.values", T.FLOAT, ["n"]), slot(f"{name}.row_splits.0", T.INT64, ["splits"])]

    return nodes, parts("rows"), parts("negated"), []


def distinct():
    """It gives fewer rows where elements repeat, and does not name that axis."""
    return [node("Unique", ["x"], ["y"])], [slot("x", T.FLOAT, ["batch"])], [slot("y", T.FLOAT, [None])], []


def listed_twice():
    y = slot("y", T.FLOAT, ["n"])
    return [node("Add", ["x", "x"], ["y"])], [slot("x", T.FLOAT, ["n"])], [y, y], []


def merged():
    """Laid out as Optimum merges a decoder: with a cache, the encoder's part of it is an empty constant."""
    cached = ["batch_size", "frames_out", 2]
    results = [slot("logits", T.FLOAT, ["batch_size", 2]), slot("present.0.encoder", T.FLOAT, cached)]

    def branch(name, gives_cache):
        outputs = [slot(f"{name}_logits", T.FLOAT, ["batch_size", 2]), slot(gives_cache.output[0], T.FLOAT, cached)]
        return make_graph([node("Neg", ["token"], [f"{name}_logits"]), gives_cache], name, [], outputs)

    first = branch("first", node("Identity", ["sound"], ["fresh"]))
    later = branch("later", node("Constant", [], ["none"], value=make_tensor("empty", T.FLOAT, [0, 1, 2], [])))
    choice = node("If", ["use_cache_branch"], [each.name for each in results], then_branch=later, else_branch=first)
    inputs = [
        slot("token", T.FLOAT, ["batch_size", 2]),
        slot("sound", T.FLOAT, ["batch_size", "frames", 2]),
        slot("past.0.encoder", T.FLOAT, cached),
        slot("use_cache_branch", T.BOOL, [1]),
    ]
    return [choice], inputs, results, []


def time_major():
    """`batch` is the second axis of the input and the first of the output."""
    nodes = [node("Transpose", ["x"], ["y"])]
    return nodes, [slot("x", T.FLOAT, ["time", "batch"])], [slot("y", T.FLOAT, ["batch", "time"])], []


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    models = [masked, cache, misdeclared_cache, optionals, strings, passthrough]
    models += [sequence_output, sequence_input, numbered_classes, named_classes, placeholders, ragged]
    models += [distinct, listed_twice, merged, time_major]
    for make in models:
        nodes, inputs, outputs, constants = make()
        graph = make_graph(nodes, make.__name__, inputs, outputs, constants)
        opsets = [make_opsetid("", 21)]
        if any(each.domain for each in nodes):
            opsets.append(make_opsetid("ai.onnx.ml", 3))
        model = make_model(graph, ir_version=10, opset_imports=opsets)
        onnx.save(model, folder / f"{make.__name__}.onnx")


if __name__ == "__main__":
    main()
