"""`link_models.py FOLDER MODEL..` links Hub models into a folder: a checkpoint with its config, or `MODEL:FILE`."""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    for argument in sys.argv[2:]:
        model, _, file = argument.partition(":")
        link = Path(sys.argv[1], Path(model).name + Path(file).suffix)
        if file:
            link.symlink_to(hf_hub_download(model, file))
        else:
            link.mkdir()
            for name in ["config.json", "model.safetensors"]:
                (link / name).symlink_to(hf_hub_download(model, name))
