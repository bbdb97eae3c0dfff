"""Checks the example `serve` with tritonclient, against onnxruntime. The argument is the built example."""

import contextlib
import gzip
import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed

import jsonschema
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from server import MODEL, OUTPUT, PATIENCE, VOCABULARY, Server, tokens, triton_inputs
from tritonclient.http import InferenceServerClient
from tritonclient.utils import InferenceServerException

PROGRAM = sys.argv[1]
REFERENCE = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
RNG = np.random.default_rng(1)
# It keeps the model busy for a second or more, while other requests arrive.
SLOW = tokens(RNG, 16, 512)


def check_answer(found, arrays):
    """Compares with onnxruntime on this request alone, and returns the largest difference."""
    expected = REFERENCE.run([OUTPUT], arrays)[0]
    assert np.shape(found) == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)
    return np.abs(found - expected).max()


def as_json(arrays):
    return json.dumps({name: array.tolist() for name, array in arrays.items()})


def bad_requests():
    """Each with the words that its error must have."""
    sound = tokens(RNG, 2, 5)

    def changed(name, index, value):
        array = sound[name].copy()
        array[index] = value
        return sound | {name: array}

    return [
        (sound | {"attention_mask": sound["attention_mask"][:1]}, ["attention_mask", "axis 0 is 1"]),
        (sound | {"token_type_ids": sound["token_type_ids"][:, :4]}, ["token_type_ids", "axis 1 is 4"]),
        ({name: array[0] for name, array in sound.items()}, ["input_ids", "[5]"]),
        ({name: array[:0] for name, array in sound.items()}, ["input_ids", "1..=64"]),
        ({name: array[:, :0] for name, array in sound.items()}, ["input_ids", "1..=512"]),
        (tokens(RNG, 65, 1), ["input_ids", "65"]),
        (tokens(RNG, 1, 513), ["input_ids", "513"]),
        (changed("input_ids", (1, 2), VOCABULARY), ["input_ids", "[1, 2] is 30522"]),
        (changed("input_ids", (0, 4), -1), ["input_ids", "[0, 4] is -1"]),
        (changed("attention_mask", (0, 1), 2), ["attention_mask", "[0, 1] is 2"]),
        (changed("token_type_ids", (1, 0), 2), ["token_type_ids", "[1, 0] is 2"]),
        (changed("attention_mask", 1, 0), ["attention_mask", "row 1"]),
        (sound | {"input_ids": sound["input_ids"].astype(np.int32)}, ["input_ids", "i32"]),
        (sound | {"position_ids": sound["input_ids"]}, ["position_ids"]),
        ({name: sound[name] for name in ["attention_mask", "token_type_ids"]}, ["input_ids"]),
    ]


def check_refusal(error, status, words):
    assert isinstance(error, InferenceServerException), (words, error)
    assert error.status() == str(status) and all(word in error.message() for word in words), (words, str(error))


def check_metadata(server):
    with server.client() as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(MODEL)
        assert not client.is_model_ready("other")
        assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
        metadata = client.get_model_metadata(MODEL)
    inputs = [{"name": slot.name, "datatype": "INT64", "shape": [-1, -1]} for slot in REFERENCE.get_inputs()]
    assert metadata["inputs"] == inputs
    assert metadata["outputs"] == [{"name": OUTPUT, "datatype": "FP32", "shape": [-1, -1, 384]}]
    assert server.call("/v2/models/other/infer", "{}")[0] == 404


def check_versions_and_config(server):
    arrays = tokens(RNG, 1, 3)
    with server.client() as client:
        assert client.is_model_ready(MODEL, "1") and not client.is_model_ready(MODEL, "2")
        assert client.get_model_metadata(MODEL, "1")["versions"] == ["1"]
        check_answer(client.infer(MODEL, triton_inputs(arrays, True), model_version="1").as_numpy(OUTPUT), arrays)
        config = client.get_model_config(MODEL)
        assert client.get_model_config(MODEL, "1") == config
    assert config["input"][0] == {"name": "input_ids", "data_type": "TYPE_INT64", "dims": [-1, -1]}
    assert config["output"] == [{"name": OUTPUT, "data_type": "TYPE_FP32", "dims": [-1, -1, 384]}]


def check_compression(server):
    arrays = tokens(RNG, 2, 4)
    with server.client() as client:
        for algorithm in ["gzip", "deflate"]:
            for binary in [True, False]:
                both_ways = {"request_compression_algorithm": algorithm, "response_compression_algorithm": algorithm}
                check_answer(client.infer(MODEL, triton_inputs(arrays, binary), **both_ways).as_numpy(OUTPUT), arrays)

    def status(body, encoding="gzip"):
        return server.call("/json", body, {"content-encoding": encoding})[0]

    packed = gzip.compress(as_json(arrays).encode())
    assert [status(packed), status(packed[:-4]), status(packed, "deflate"), status(packed, "br")] == [200, 400, 400, 415]
    assert status(gzip.compress(b" " * (8 << 20))) == 413


def check_raw_body(server):
    ids = RNG.integers(0, VOCABULARY, (1, 7))
    with contextlib.closing(server.connect()) as connection:
        connection.request("POST", f"/v2/models/{MODEL}/infer", ids.tobytes(), {"inference-header-content-length": "0"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        json_length = response.getheader("inference-header-content-length")
        result = InferenceServerClient.parse_response_body(response.read(), header_length=json_length)
    check_answer(
        result.as_numpy(OUTPUT), {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    )


def check_concurrent_requests(server):
    shapes = [(1, 512), (64, 1), (1, 1), *zip(RNG.integers(1, 5, 77), RNG.integers(1, 40, 77))]
    cases = [(tokens(RNG, *shape), None, at % 2 == 0) for at, shape in enumerate(shapes)]
    cases += [(arrays, words, binary) for arrays, words in bad_requests() for binary in [True, False]]
    cases = [cases[at] for at in RNG.permutation(len(cases))]
    with ThreadPoolExecutor(16) as pool:
        answers = [pool.submit(server.infer, arrays, binary, str(at)) for at, (arrays, _, binary) in enumerate(cases)]
    worst = 0
    for (arrays, words, _), answer in zip(cases, answers):
        if words:
            check_refusal(answer.exception(), 400, words)
        else:
            worst = max(worst, check_answer(answer.result(), arrays))
    runs = server.stats()["runs"]
    assert runs < len(shapes), "no requests were joined"
    bad = len(cases) - len(shapes)
    print(f"serve: {len(shapes)} requests in {runs} runs are within {worst:.1e} of onnxruntime; {bad} bad ones got 400")


def check_labels(server):
    def ask(client):
        rows = 1 + client % 3
        labels = [f"client {client}, row {row}" for row in range(rows)]
        arrays = {name: array.tolist() for name, array in tokens(np.random.default_rng(client), rows, 6).items()}
        status, answer = server.call("/json", json.dumps(arrays | {"labels": labels}))
        assert status == 200 and answer["labels"] == labels, (labels, answer.get("labels"))

    runs = server.stats()["runs"]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(ask, range(96)))
    assert server.stats()["runs"] - runs < 96, "no requests were joined"

    with server.client() as client:
        inputs = triton_inputs(tokens(RNG, 1, 3), True)
        response = client.infer(MODEL, inputs, parameters={"labels.0": "mine"}).get_response()
    assert response["parameters"] == {"labels.0": "mine"}


def check_plain_json(server):
    arrays = tokens(RNG, 2, 7)
    status, answer = server.call("/json", as_json(arrays))
    assert status == 200
    check_answer(answer[OUTPUT], arrays)
    jsonschema.validate(answer, server.call("/json/response-schema")[1])
    schema = jsonschema.Draft202012Validator(server.call("/json/request-schema")[1])
    schema.validate(json.loads(as_json(arrays)))

    too_long = as_json(tokens(RNG, 1, 513))
    assert not schema.is_valid(json.loads(too_long))
    status, answer = server.call("/json", too_long)
    assert status == 400 and "input_ids" in answer["error"], answer


def check_body_limit(server):
    for path in ["/json", f"/v2/models/{MODEL}/infer"]:
        assert server.call(path, b" " * (2 << 20))[0] == 400
        assert server.call(path, b" " * ((2 << 20) + 1)) == (413, {"error": "expected a body of at most 2097152 bytes"})


def check_clients_that_leave(server):
    runs = server.stats()["runs"]
    with contextlib.closing(server.connect()) as during_its_run, contextlib.closing(server.connect()) as mid_body:
        during_its_run.request("POST", "/json", as_json(SLOW))
        mid_body.request("POST", "/json", b"{", {"content-length": "100"})
        server.wait_for("runs", runs + 1)
    arrays = tokens(RNG, 1, 3)
    check_answer(server.infer(arrays), arrays)


def check_full_queue_and_stop():
    waiting = tokens(RNG, 2, 3)
    with ThreadPoolExecutor() as pool, Server(PROGRAM, "--queue", 2) as server:
        slow_answer = pool.submit(server.infer, SLOW)
        server.wait_for("runs", 1)
        # Whichever of these comes second finds the queue full.
        answers = [pool.submit(server.infer, waiting) for _ in range(2)]
        refused = next(as_completed(answers))
        check_refusal(refused.exception(), 503, ["queue is full"])
        assert not slow_answer.done()

        server.process.send_signal(signal.SIGTERM)
        answers.remove(refused)
        check_answer(answers[0].result(), waiting)
        check_answer(slow_answer.result(), SLOW)
        assert server.process.wait(PATIENCE) == 0


def check_second_signal():
    with Server(PROGRAM) as server, contextlib.closing(server.connect()) as stalled:
        stalled.request("POST", "/json", b"", {"content-length": "100", "expect": "100-continue"})
        assert stalled.sock.recv(100).startswith(b"HTTP/1.1 100")
        server.process.send_signal(signal.SIGINT)
        assert "a second signal" in server.process.stdout.readline()
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 1


if __name__ == "__main__":
    with Server(PROGRAM) as running:
        check_metadata(running)
        check_concurrent_requests(running)
        check_labels(running)
        check_versions_and_config(running)
        check_compression(running)
        check_raw_body(running)
        check_plain_json(running)
        check_body_limit(running)
        check_clients_that_leave(running)
    check_full_queue_and_stop()
    check_second_signal()
    print("serve: labels, versions, compressed and raw bodies, plain JSON, 413, 503, clients that leave and stop signals are as documented")
