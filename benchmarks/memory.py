"""The estimate for the shapes of Qwen2.5 on GPUs, in GiB on each card. Nothing is measured here."""

import tempfile

from common import print_header, print_row

from markscheme import rl
from markscheme.rl.doctor.models import settings_of
from markscheme.rl.learning.memory import GIB, Layout, Shape, estimate
from markscheme.rl.learning.source import Source

CARDS = 1, 2, 4, 8, 16

if __name__ == "__main__":
    print_header("Model", "Trained", "A copy", *(f"{n} shards" for n in CARDS[1:]))
    for size in ("1.5B", "7B", "32B"):
        with tempfile.TemporaryDirectory() as folder:
            settings_of(size).save_pretrained(folder)
            shape = Shape.of(Source(folder).skeleton)
        for name, rank in {"all": None, "LoRA 16": 16}.items():
            config = rl.Config(
                model=size,
                data=rl.Data(),
                sampling=rl.Sampling(engine="vllm"),
                learning=rl.Learning(lora_rank=rank),
            )
            layouts = (Layout(True, True, sharded=n > 1, ranks=n, on_gpu=True) for n in CARDS)
            print_row(
                size, name, *(f"{estimate(shape, config, own).peak / GIB:.0f}" for own in layouts)
            )
