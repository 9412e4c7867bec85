"""Trains a transformer on noise, and prints each step's time and loss as JSON. It needs PyTorch and a GPU."""

import argparse
import importlib
import json
import sys
import time
from typing import Any

torch: Any = importlib.import_module("torch")
HEAD_WIDTH = 64


def make_model(layers: int, width: int, words: int) -> Any:
    nn = torch.nn
    layer = nn.TransformerEncoderLayer(
        width, width // HEAD_WIDTH, 4 * width, activation="gelu", batch_first=True, norm_first=True
    )
    body = nn.TransformerEncoder(layer, layers, nn.LayerNorm(width), enable_nested_tensor=False)
    return nn.Sequential(nn.Embedding(words, width), body, nn.Linear(width, words)).cuda()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"layers": 6, "width": 768, "words": 8192, "batch": 16, "length": 512, "steps": 60}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--deterministic", action="store_true")
    parser.add_argument(
        "--paced", action="store_true", help="each step waits for a line, and prints its time"
    )
    options = parser.parse_args()

    torch.manual_seed(1)
    torch.use_deterministic_algorithms(options.deterministic)
    model = make_model(options.layers, options.width, options.words)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True)
    text = torch.randint(options.words, (options.batch, options.length + 1)).cuda()

    def loss_of(seen: Any, next_words: Any) -> Any:
        with torch.autocast("cuda", torch.bfloat16):
            return torch.nn.functional.cross_entropy(model(seen).flatten(0, 1), next_words.flatten())

    forward = torch.compile(loss_of) if options.compile else loss_of
    seconds, losses = [], []
    for _ in sys.stdin if options.paced else range(options.steps):
        start = time.perf_counter()
        loss = forward(text[:, :-1], text[:, 1:])
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
        if options.paced:
            print(seconds[-1], flush=True)
    print(json.dumps({"seconds": seconds, "losses": losses}))


if __name__ == "__main__":
    main()
