"""Python's side of examples/tests/transformers.rs. The argument is the folder that it wrote."""

import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file

folder = Path(sys.argv[1])
expected = load_file(folder / "expected.safetensors")
tokens, before, after = expected["0"].long(), expected["1"], expected["2"]
assert (before - after).abs().max() > 1
assert len(list(folder.glob("sharded/model-*-of-*.safetensors"))) > 2

transformers.logging.disable_progress_bar()
for name in ("whole", "sharded"):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(folder / name, output_loading_info=True)
    assert not report["missing_keys"] and not report["mismatched_keys"], report
    with torch.no_grad():
        logits = model(tokens[None]).logits[0, -1]
    torch.testing.assert_close(logits, after, rtol=0, atol=1e-3)
    print(f"{name}: within {(logits - after).abs().max():.1e} of our logits, in transformers {transformers.__version__}")
