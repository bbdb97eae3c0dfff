"""The client of the tests of `oip`: `peer.py ACTION FOLDER`, with a folder for each case in FOLDER."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

import ml_dtypes
import numpy as np
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import np_to_triton_dtype

NUMBERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]


@dataclass
class Case:
    arrays: dict
    binary_inputs: set
    # By name, whether it is wanted in binary. The client's own default is all outputs, in binary.
    outputs: dict | None = None
    parameters: dict = field(default_factory=dict)
    meant: dict | None = None


def random_array(dtype, rng):
    if dtype == "bool":
        return rng.integers(0, 2, (2, 3)).astype(bool)
    array = np.frombuffer(rng.bytes(6 * np.dtype(dtype).itemsize), dtype).reshape(2, 3)
    return np.where(np.isfinite(array), array, np.zeros_like(array))


def cases():
    rng = np.random.default_rng(1)
    arrays = {dtype: random_array(dtype, rng) for dtype in NUMBERS}
    arrays["words"] = np.array([[b"", "é\"\n".encode()], [b"a", b"NaN"]], dtype=object)
    arrays["scalar"] = np.array(1.5, np.float32)
    arrays["empty"] = np.zeros((0, 3), np.int64)
    arrays["no words"] = np.zeros((0,), object)
    # The client writes these only in binary, or not as JSON allows.
    all_arrays = arrays | {
        "bfloat16": np.array([0.1, -3e38], ml_dtypes.bfloat16),
        "not finite": np.array([np.nan, np.inf, -np.inf, 0.1], np.float32),
    }
    names = list(all_arrays)
    ids = {"input_ids": rng.integers(-5, 30522, (2, 5)), "attention_mask": rng.integers(0, 2, (2, 5)).astype(bool)}
    parameters = {"max_tokens": 9, "sampling.temperature": 0.25, "pooling": "First", "stop.0": "é"}
    prompt = {name: array.tolist() for name, array in ids.items()} | {
        "past": [],
        "max_tokens": 9,
        "sampling": {"temperature": 0.25},
        "pooling": "First",
        "stop": ["é"],
        "timeout": 1000,
    }
    return {
        "json": Case(arrays, set(), dict.fromkeys(arrays, False)),
        "binary": Case(all_arrays, set(names)),
        "binary to json": Case(all_arrays, set(names), dict.fromkeys(names, False)),
        "mixed": Case(arrays, set(names[::2]), {"words": True, "int8": False, "float16": True}),
        "integers": Case({"a": ids["input_ids"], "b": arrays["uint8"]}, set()),
        "prompt": Case(ids, {"attention_mask"}, parameters=parameters, meant=prompt),
    }


def in_our_json(array):
    """An array as `extype::json` has a tensor of any dtype."""
    if array.dtype == object:
        return {"dtype": "string", "shape": array.shape, "data": [word.decode() for word in array.flat]}
    data = [number if np.isfinite(float(number)) else json.dumps(number) for number in array.ravel().tolist()]
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def write_request(case, folder):
    inputs = []
    for name, array in case.arrays.items():
        tensor = InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        inputs.append(tensor.set_data_from_numpy(array, binary_data=name in case.binary_inputs))
    outputs = [InferRequestedOutput(name, binary) for name, binary in (case.outputs or {}).items()]
    body, json_length = InferenceServerClient.generate_request_body(
        inputs, outputs, request_id=folder.name, priority=1, timeout=1000, parameters=case.parameters
    )
    folder.mkdir()
    (folder / "request").write_bytes(body)
    if json_length is not None:
        (folder / "request.length").write_text(str(json_length))
    meant = case.meant or {name: in_our_json(array) for name, array in case.arrays.items()}
    (folder / "meant.json").write_text(json.dumps(meant))


def as_bytes(array):
    if array.dtype == object:
        return [word.encode() if isinstance(word, str) else word for word in array.flat]
    return array.tobytes()


def check_response(case, folder):
    length = folder / "response.length"
    result = InferenceServerClient.parse_response_body(
        (folder / "response").read_bytes(), header_length=length.read_text() if length.exists() else None
    )
    response = result.get_response()
    assert (response["model_name"], response["id"]) == ("echo", folder.name)
    assert case.parameters.items() <= response.get("parameters", {}).items()
    wanted = case.outputs or dict.fromkeys(case.arrays, True)
    assert {output["name"]: "data" not in output for output in response["outputs"]} == wanted
    for name in wanted:
        found, sent = result.as_numpy(name), case.arrays[name]
        assert (found.dtype, found.shape, as_bytes(found)) == (sent.dtype, sent.shape, as_bytes(sent)), (folder, name)


if __name__ == "__main__":
    action = {"write-requests": write_request, "check-responses": check_response}[sys.argv[1]]
    for name, case in cases().items():
        action(case, Path(sys.argv[2]) / name)
