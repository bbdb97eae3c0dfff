import dataclasses
import os
from collections.abc import Iterator, Sequence

import jaxtyping
import torch

@dataclasses.dataclass(frozen=True)
class Review:
    words: jaxtyping.Int64[torch.Tensor, "*batch seq"]
    label: jaxtyping.Int64[torch.Tensor, "*batch"]

def load(path: str | os.PathLike[str], batch_size: int, seed: int) -> Iterator[Review]: ...
def collate(samples: Sequence[object]) -> Review: ...
def stubs() -> str: ...
