"""Runs the example models, and checks their numbers. The argument is the folder of the built examples."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

HERE = Path(__file__).parent
ENCODER = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "Where do penguins live?",
    "Interest rates rose again this quarter, which surprised none of the analysts.",
    "",
    "Most of these flightless birds breed in Antarctica.",
    "Ein Café in Zürich 🍰",
    "snow " * 300,
]


def run(example, *arguments, status=0, **variables):
    """Gives the output, or the error where `status` says that it fails."""
    command = [Path(sys.argv[1], example), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, env=os.environ | variables)
    assert done.returncode == status, f"{command} gave {done.returncode}: {done.stderr}"
    return done.stderr if status else done.stdout


def embed_alone(session, tokenizer, text):
    """One sentence at a time, so that the reference does not depend on padding."""
    encoding = tokenizer.encode(text)
    kept = np.array(encoding.attention_mask, dtype=bool)
    ids = np.array(encoding.ids, dtype=np.int64)[None, kept]
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = session.run(["last_hidden_state"], feeds)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


def check_embed():
    found = json.loads(run("embed", "--json", *TEXTS))
    model = hf_hub_download(ENCODER, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    session = onnxruntime.InferenceSession(model)
    expected = np.stack([embed_alone(session, tokenizer, text) for text in TEXTS])
    np.testing.assert_allclose(found["embeddings"], expected, rtol=0, atol=1e-5)
    assert found["ranking"] == (1 + np.argsort(-expected[1:] @ expected[0])).tolist()
    assert found["ranking"][0] == 3
    assert run("embed", "--model", Path(model).parents[1]) == run("embed")
    print(f"embed: within {np.abs(expected - found['embeddings']).max():.1e} of Python's onnxruntime")


def check_downloads():
    """From an empty cache, as the other checks may find Python's downloads."""
    with tempfile.TemporaryDirectory() as cache:
        assert "tokenizer.json" in run("embed", status=1, HF_HUB_CACHE=cache, HF_HUB_OFFLINE="1")
        assert run("embed", HF_HUB_CACHE=cache) == run("embed", HF_HUB_CACHE=cache, HF_HUB_OFFLINE="1")
        assert hf_hub_download(ENCODER, "onnx/model.onnx", cache_dir=cache, local_files_only=True)
    assert "expected a folder" in run("embed", "--model", "../no such folder", status=1)
    print("embed: downloads into a cache that Python reads, and then runs offline")


def check_gpt2():
    head, *cases = map(json.loads, (HERE / "gpt2_tokens.jsonl").read_text(encoding="utf-8").splitlines())
    for model in ["distilbert/distilgpt2", "openai-community/gpt2"]:
        prompts, tokens = zip(*[(case["prompt"], case["tokens"]) for case in cases if case["model"] == model])
        lines = run("gpt2", "--model", model, "--json", "--tokens", head["new_tokens"], *prompts).splitlines()
        assert tuple(json.loads(line)["tokens"] for line in lines) == tokens, (model, lines)
        assert len({len(prompt.split()) for prompt in prompts}) > 1, "the batch needs padding"
        print(f"gpt2: {model} gives, in one batch, the tokens of transformers on {len(prompts)} prompts alone")
    alone = run("gpt2", "--model", model, "--json", "--tokens", head["new_tokens"], prompts[0])
    assert alone.splitlines() == lines[:1]


def check_ppo():
    lines = run("ppo").splitlines()
    first, *_, last = [float(line.split()[-1]) for line in lines]
    assert first < 50 and last > 195, lines
    assert "did not pass 195" in run("ppo", "--steps", 2048, status=1)
    print(f"ppo: {lines[-1]}")


def check_train():
    with tempfile.TemporaryDirectory() as folder:
        unbroken, resumed = Path(folder, "unbroken.safetensors"), Path(folder, "resumed.safetensors")
        lines = run("train", "--steps", 200, "--checkpoint", unbroken).splitlines()
        first, *_, last = [float(line.split()[-1]) for line in lines if "loss" in line]
        assert last < first / 10, lines
        run("train", "--steps", 70, "--checkpoint", resumed)
        assert resumed.read_bytes() != unbroken.read_bytes()
        assert "resuming at step 70" in run("train", "--steps", 200, "--checkpoint", resumed)
        assert resumed.read_bytes() == unbroken.read_bytes()
    print(f"train: the loss falls from {first} to {last}, and a resumed run ends in the same bytes")


if __name__ == "__main__":
    check_embed()
    check_downloads()
    check_gpt2()
    check_train()
    check_ppo()
