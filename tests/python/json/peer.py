"""The other side of the JSON tests. It reads standard input, and writes JSON."""

import json
import sys

import numpy as np
from jsonschema import Draft202012Validator

SHAPE = (4, 5, 50)


def random_array(dtype, rng):
    if dtype == "bool":
        return rng.integers(0, 2, SHAPE).astype(bool)
    size = np.prod(SHAPE) * np.dtype(dtype).itemsize
    array = np.frombuffer(rng.bytes(size), dtype).reshape(SHAPE)
    return np.where(np.isfinite(array), array, np.zeros_like(array))


def write_arrays():
    rng = np.random.default_rng(1)
    arrays = {dtype: random_array(dtype, rng) for dtype in ["float16", "float32", "float64", "int64", "uint64", "bool"]}
    return [
        {name: array.tolist() for name, array in arrays.items()},
        {name: list(array.tobytes()) for name, array in arrays.items()},
    ]


def refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def echo():
    return json.loads(sys.stdin.buffer.read(), parse_constant=refuse)


def validate():
    schema, documents = echo()
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    return [validator.is_valid(document) for document in documents]


ACTIONS = {
    "echo": echo,
    "validate": validate,
    "write-arrays": write_arrays,
    "write-nan": lambda: np.array([1.0, np.nan]).tolist(),
}

if __name__ == "__main__":
    print(json.dumps(ACTIONS[sys.argv[1]](), sort_keys=True))
