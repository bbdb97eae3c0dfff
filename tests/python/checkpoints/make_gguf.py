"""Writes GGUF files, each beside a safetensors file with the values that the package `gguf` reads from it.

    make_gguf.py fixtures tests/fixtures/gguf
    make_gguf.py smollm2-f16 FOLDER
    make_gguf.py smollm2 FOLDER

It needs the packages `gguf`, `huggingface_hub`, `ml_dtypes` and `safetensors`. The last form also needs
llama.cpp's `llama-quantize` and `llama-gguf-split` on the PATH.
"""

import json
import subprocess
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize
from safetensors.numpy import save_file

Type = gguf.GGMLQuantizationType
READABLE = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "F16", "BF16", "F32"]


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_values(path, prefixes):
    tensors = [tensor for tensor in gguf.GGUFReader(path).tensors if tensor.name.startswith(prefixes)]
    values = {tensor.name: np.array(gguf.dequantize(tensor.data, tensor.tensor_type)) for tensor in tensors}
    save_file(values, path.with_suffix(".safetensors"))


def add_blocks(writer, name, random):
    """Two rows of 256 elements. Bit 6 of each odd byte is clear, so that every float in a block is below 2."""
    size, width = gguf.GGML_QUANT_SIZES[Type[name]]
    blocks = random.integers(256, size=(2, 256 // size * width), dtype=np.uint8)
    blocks[:, 1::2] &= 0xBF
    writer.add_tensor(name, blocks, raw_dtype=Type[name])


def fixtures(folder):
    for stem, most in [("types", 0), ("split", 5)]:
        random = np.random.default_rng(0)
        writer = gguf.GGUFWriter(folder / f"{stem}.gguf", "llama", split_max_tensors=most)
        writer.add_block_count(30)
        writer.add_rope_freq_base(1e5)
        writer.add_add_bos_token(True)
        writer.add_token_list(["a", "é"])
        writer.add_token_scores([0.5, 1.5])
        for name in READABLE:
            add_blocks(writer, name, random)
        finish(writer)
    write_values(folder / "types.gguf", "")

    writer = gguf.GGUFWriter(folder / "unusual.gguf", "llama")
    writer.add_custom_alignment(64)
    writer.add_array("nested", [[1], [2, 3]])
    writer.add_token_list([b"\xff"])
    add_blocks(writer, "IQ4_NL", random)
    writer.add_tensor("ids", np.arange(6, dtype=np.int32).reshape(1, 2, 3))
    finish(writer)


def with_neighbouring_pairs(weight, heads):
    """llama.cpp's order of the rows of q and k: the two halves of each head, interleaved."""
    rows = np.arange(len(weight)).reshape(heads, 2, -1)
    return weight[rows.transpose(0, 2, 1).ravel()]


def smollm2_f16(folder):
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
    writer = gguf.GGUFWriter(folder / "F16.gguf", "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, stored in sorted(deserialize(Path(hf_hub_download(model, "model.safetensors")).read_bytes())):
        values = np.frombuffer(stored["data"], ml_dtypes.bfloat16).reshape(stored["shape"]).astype(np.float32)
        if (part := key.split(".")[-2]) in heads:
            values = with_neighbouring_pairs(values, heads[part])
        writer.add_tensor(names.get_name(key, [".weight"]), values.astype(np.float16) if values.ndim == 2 else values)
    finish(writer)


def smollm2(folder):
    smollm2_f16(folder)
    whole = folder / "F16.gguf"
    for kind in ["Q8_0", "Q4_0", "Q4_K_M"]:
        subprocess.run(["llama-quantize", whole, folder / f"{kind}.gguf", kind, "1"], check=True)
    subprocess.run(["llama-gguf-split", "--split-max-tensors", "100", folder / "Q4_0.gguf", folder / "split"], check=True)
    for kind in ["F16", "Q8_0", "Q4_0", "Q4_K_M"]:
        write_values(folder / f"{kind}.gguf", ("blk.0.", "blk.4."))


if __name__ == "__main__":
    target = Path(sys.argv[2])
    target.mkdir(parents=True, exist_ok=True)
    {"fixtures": fixtures, "smollm2-f16": smollm2_f16, "smollm2": smollm2}[sys.argv[1]](target)
