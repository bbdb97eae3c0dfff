"""Opens a folder's LoRA adapter in PEFT, doubles its weights, and saves it in `doubled` below that folder."""

import sys
from pathlib import Path

import peft
import transformers

folder = Path(sys.argv[1])
peft.LoraConfig(r=2, target_modules=["q_proj"]).save_pretrained(folder)
config = transformers.LlamaConfig(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
model = peft.PeftModel.from_pretrained(transformers.LlamaForCausalLM(config), folder)
for name, weight in model.named_parameters():
    if "lora_" in name:
        weight.data *= 2
model.save_pretrained(folder / "doubled")
