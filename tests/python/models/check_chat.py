"""Holds the example `chat` to transformers' tokens. The arguments are the built example, and SmolLM2 as an F16 GGUF."""

import json
import subprocess
import sys
from pathlib import Path

example, gguf = sys.argv[1:]
recorded = Path(__file__).with_name("chat_tokens.jsonl").read_text(encoding="utf-8")
head, *cases = map(json.loads, recorded.splitlines())
prompts = [case["prompt"] for case in cases]
assert len({len(prompt.split()) for prompt in prompts}) > 1, "the batch needs padding"

for source, options in [("safetensors", []), ("GGUF", ["--gguf", gguf])]:
    command = [example, "--json", "--tokens", str(head["new_tokens"]), *options, *prompts]
    lines = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.splitlines()
    assert [json.loads(line)["tokens"] for line in lines] == [case["tokens"] for case in cases], (source, lines)
    print(f"chat: from {source}, one batch gives the tokens of transformers on {len(prompts)} prompts alone")
