"""Checks the example `serve` with KServe's own client. The argument is the built example."""

import asyncio
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput
from server import MODEL, OUTPUT, PATIENCE, Server, tokens


def request(arrays, binary, **options):
    inputs = [InferInput(name, list(array.shape), "INT64") for name, array in arrays.items()]
    for each, array in zip(inputs, arrays.values()):
        each.set_data_from_numpy(array, binary)
    return InferRequest(MODEL, inputs, **options)


async def check(server, client):
    url = f"http://{server.address}"
    assert await client.is_server_live(url) is True
    assert await client.is_server_ready(url) is True
    assert await client.is_model_ready(url, MODEL)
    assert not await client.is_model_ready(url, "other")

    arrays = tokens(np.random.default_rng(2), 2, 5)
    # check_server.py compares what this client gets with onnxruntime.
    expected = server.infer(arrays)
    for binary in [False, True]:
        outputs = [RequestedOutput(OUTPUT, {"binary_data": binary})]
        asked = request(arrays, binary, request_id="7", request_outputs=outputs, parameters={"labels.0": "a", "labels.1": "b"})
        response = await client.infer(url, asked, MODEL)
        assert (response.id, response.parameters) == ("7", {"labels.0": "a", "labels.1": "b"})
        np.testing.assert_allclose(response.outputs[0].as_numpy(), expected, rtol=0, atol=1e-5)

    try:
        await client.infer(url, request(arrays | {"attention_mask": arrays["attention_mask"][:1]}, True), MODEL)
    except httpx.HTTPStatusError as error:
        assert error.response.status_code == 400 and "attention_mask" in str(error), error
    else:
        raise AssertionError("a mask of one row was accepted")


async def main():
    with Server(sys.argv[1]) as server:
        async with InferenceRESTClient(RESTConfig(protocol="v2", timeout=PATIENCE)) as client:
            await check(server, client)
    print("serve: KServe's client gets health, answers and errors")


if __name__ == "__main__":
    asyncio.run(main())
