"""Trains a small classifier on batches from Rust, and saves it in the given folder."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import reviews
import torch
from safetensors.torch import save_file

WORDS = 1000


def make_reviews(path: Path, count: int, seed: int) -> list[dict[str, np.ndarray]]:
    """Random words, of which a good review has more from the upper half."""
    dice = np.random.default_rng(seed)
    labels = dice.integers(0, 2, count)
    words = [dice.integers(1 + 300 * label, 700 + 300 * label, dice.integers(8, 64)) for label in labels]
    pq.write_table(pa.table({"words": words, "label": labels}), path)
    return [{"words": row, "label": label} for row, label in zip(words, labels)]


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = torch.nn.EmbeddingBag(WORDS, 16, padding_idx=0)
        self.head = torch.nn.Linear(16, 2)

    def forward(self, batch: reviews.Review) -> torch.Tensor:
        scores: torch.Tensor = self.head(self.embedding(batch.words))
        return scores


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    make_reviews(folder / "train.parquet", 4000, seed=0)
    samples = make_reviews(folder / "test.parquet", 500, seed=1)

    torch.manual_seed(0)
    model = Classifier()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for epoch in range(3):
        for batch in reviews.load(folder / "train.parquet", batch_size=32, seed=epoch):
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(model(batch), batch.label))
            optimizer.step()

    test = reviews.collate(samples)
    scores = model(test).detach()
    accuracy = (scores.argmax(1) == test.label).float().mean().item()
    print(f"{accuracy:.0%} of the test reviews are right")
    assert accuracy > 0.9
    save_file(model.state_dict(), folder / "model.safetensors")
    save_file({"scores": scores}, folder / "scores.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
