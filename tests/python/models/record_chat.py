"""Records the greedy answers of transformers in chat_tokens.jsonl, so that checking them needs no PyTorch.

Run it with `torch` and `transformers` installed.
"""

import json
from pathlib import Path

import torch
import transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "What is the capital of France?",
    "Why is the sea salty, and why are most lakes not?",
    "Name a café in Zürich 🍰",
]
NEW_TOKENS = 16


def main():
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    lines = [{"transformers": transformers.__version__, "torch": torch.__version__, "new_tokens": NEW_TOKENS}]
    for prompt in PROMPTS:
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
        ids = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)[0].tolist()
        lines.append({"prompt": prompt, "tokens": ids[inputs["input_ids"].shape[1] :]})
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    Path(__file__).with_name("chat_tokens.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
