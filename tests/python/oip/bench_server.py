"""Measures the example `serve` on Linux, with binary bodies. The argument is its release build."""

import contextlib
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from server import MODEL, OUTPUT, VOCABULARY, Server, tokens, triton_inputs
from tritonclient.http import InferenceServerClient

PROGRAM = sys.argv[1]
CLIENTS = 16
ROUNDS = 3
RNG = np.random.default_rng(1)


def bodies(shapes):
    """Written ahead of time, so that the clients take little of the processor from the server."""
    return [InferenceServerClient.generate_request_body(triton_inputs(tokens(RNG, *shape), True)) for shape in shapes]


def send(server, requests, clients=CLIENTS):
    """Each client sends its next request when it has an answer. Returns the seconds that all took."""
    remaining = iter(requests)

    def client(_):
        with contextlib.closing(server.connect()) as connection:
            for body, json_length in remaining:
                headers = {"inference-header-content-length": json_length}
                connection.request("POST", f"/v2/models/{MODEL}/infer", body, headers)
                response = connection.getresponse()
                answer = response.read()
                assert response.status == 200, answer

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return time.perf_counter() - start


def throughput(title, shapes):
    requests = bodies(shapes)
    with Server(PROGRAM) as joining, Server(PROGRAM, "--batch-rows", 1) as alone:
        # They take turns, so that a busy machine slows both.
        times = [[send(server, requests) for server in [joining, alone]] for _ in range(ROUNDS)]
        stats = joining.stats()
    joined_rate, alone_rate = len(requests) / np.min(times, axis=0)
    seconds = stats["seconds"]
    share = 1 - seconds["model"] / sum(seconds.values())
    print(
        f"| {title} | {joined_rate:.0f} | {alone_rate:.0f} | {joined_rate / alone_rate:.2f} "
        f"| {stats['requests'] / stats['runs']:.1f} | {share:.2%} |"
    )


def resident_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def memory(title, count, clients, *options):
    """Sends the smallest shapes that the server takes, each once and in random order."""
    all_shapes = [(rows, seq) for rows in range(1, 65) for seq in range(1, 513)]
    shapes = RNG.permutation(sorted(all_shapes, key=np.prod)[:count])
    sizes = []
    with Server(PROGRAM, *options) as server:
        for part in np.split(shapes, 5):
            send(server, bodies(part), clients)
            sizes.append(f"{resident_mib(server):.0f}")
    print(f"| {title} | {count:,} | {clients} | {' | '.join(sizes)} |")


def write_light_model(folder):
    """It has the signature of MiniLM and only its first step, so 14 million tokens take a minute and not an hour."""
    table = numpy_helper.from_array(RNG.random((VOCABULARY, 384), np.float32), "table")
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "seq"]) for name in tokens(RNG, 1, 1)]
    output = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["batch", "seq", 384])
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["words"]),
        helper.make_node("Gather", ["table", "token_type_ids"], ["types"]),
        helper.make_node("Add", ["words", "types"], [OUTPUT]),
    ]
    graph = helper.make_graph(nodes, "light", inputs, [output], [table])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    Path(folder, "onnx").mkdir()
    onnx.save(model, Path(folder, "onnx/model.onnx"))


if __name__ == "__main__":
    print("| requests | joined, a second | alone, a second | ratio | requests in a run | extype's share |")
    print("|---|---|---|---|---|---|")
    throughput("1 row of 4 to 16 tokens", [(1, seq) for seq in RNG.integers(4, 17, 800)])
    throughput("1 to 4 rows of 8 to 128 tokens", zip(RNG.integers(1, 5, 120), RNG.integers(8, 129, 120)))

    print("\n| model | requests | clients | MiB after 20% | 40% | 60% | 80% | all |\n|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as light:
        write_light_model(light)
        for count_of_clients in [1, CLIENTS]:
            memory("embeddings only", 10_000, count_of_clients, "--model", light)
    memory("MiniLM", 1_000, CLIENTS)
