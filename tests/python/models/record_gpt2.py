"""Records the greedy tokens of transformers in gpt2_tokens.jsonl, so that checking them needs no PyTorch.

Run it with `torch` and `transformers` installed.
"""

import json
from pathlib import Path

import torch
import transformers

MODELS = ["distilbert/distilgpt2", "openai-community/gpt2"]
PROMPTS = [
    "The capital of France is",
    "Once upon a time, in a village by the sea,",
    "Café owners in Zürich say that 3 of 4 customers",
]
NEW_TOKENS = 24


def record(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        ids = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)[0].tolist()
        yield {"model": name, "prompt": prompt, "tokens": ids[inputs.input_ids.shape[1] :]}


def main():
    head = {"transformers": transformers.__version__, "torch": torch.__version__, "new_tokens": NEW_TOKENS}
    lines = [head, *(case for name in MODELS for case in record(name))]
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    Path(__file__).with_name("gpt2_tokens.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
