"""Starts the example `serve` on loopback, and talks to it. Its check and its benchmark share this."""

import contextlib
import http.client
import json
import subprocess
import time

import numpy as np
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput

MODEL = "minilm"
OUTPUT = "last_hidden_state"
VOCABULARY = 30522
PATIENCE = 300  # seconds


def tokens(rng, rows, seq):
    """A sound request. Its mask has holes, so that one that is misplaced changes the answer."""
    mask = (rng.random((rows, seq)) < 0.8).astype(np.int64)
    mask[np.arange(rows), rng.integers(0, seq, rows)] = 1
    return {
        "input_ids": rng.integers(0, VOCABULARY, (rows, seq)),
        "attention_mask": mask,
        "token_type_ids": rng.integers(0, 2, (rows, seq)),
    }


def triton_inputs(arrays, binary):
    datatypes = {"int64": "INT64", "int32": "INT32"}
    return [
        InferInput(name, list(array.shape), datatypes[array.dtype.name]).set_data_from_numpy(array, binary)
        for name, array in arrays.items()
    ]


class Server:
    def __init__(self, program, *options):
        self.process = subprocess.Popen([program, "--port", "0", *map(str, options)], stdout=subprocess.PIPE, text=True)
        line = self.process.stdout.readline()
        self.address = line.strip().removeprefix("listening on http://")
        if not self.address.startswith("127.0.0.1:"):
            self.process.kill()
            raise AssertionError(f"expected the server to listen on loopback, found {line!r}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def client(self):
        """A client serves one thread."""
        return InferenceServerClient(self.address, connection_timeout=PATIENCE, network_timeout=PATIENCE)

    def infer(self, arrays, binary=True, request_id=""):
        with self.client() as client:
            outputs = [InferRequestedOutput(OUTPUT, binary)]
            result = client.infer(MODEL, triton_inputs(arrays, binary), outputs=outputs, request_id=request_id)
        assert result.get_response().get("id", "") == request_id
        assert ("data" not in result.get_output(OUTPUT)) == binary
        return result.as_numpy(OUTPUT)

    def connect(self):
        return http.client.HTTPConnection(self.address, timeout=PATIENCE)

    def call(self, path, body=None, headers=None):
        """The status and the JSON of a GET, or of a POST if there is a body."""
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, json.load(response)

    def stats(self):
        return self.call("/stats")[1]

    def wait_for(self, counter, count):
        deadline = time.monotonic() + PATIENCE
        while self.stats()[counter] < count:
            assert time.monotonic() < deadline, f"expected {count} {counter}, found {self.stats()}"
            time.sleep(0.005)
