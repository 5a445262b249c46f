"""One training step beside TRL's GRPOTrainer, with the same model, batch and lengths."""

import argparse
import json
import random
import resource
import tempfile
import time
from pathlib import Path

from common import in_fresh_process, print_header, print_row

PROMPTS, SAMPLES = 4, 8
WORDS = "river stone cloud market winter garden letter engine forest window bridge candle"


def prompts(model, length, steps):
    """Stories to go on with, so that no completion ends early. They share only the template."""
    from transformers import AutoTokenizer

    tokenizer, rng = AutoTokenizer.from_pretrained(model), random.Random(0)

    def chat(count):
        text = (
            " ".join(rng.choices(WORDS.split(), k=count)) + ". Write a long story with these words."
        )
        return [{"role": "system", "content": "Write."}, {"role": "user", "content": text}]

    spare = length - len(
        tokenizer.apply_chat_template(chat(1), add_generation_prompt=True)["input_ids"]
    )
    return [{"prompt": chat(spare + 1)} for _ in range(PROMPTS * steps)]


def noise(response):
    """No group is flat."""
    return random.Random(response).random()


def peak_gib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def markscheme(model, rows, steps, new_tokens):
    from markscheme import rl

    config = rl.Config(
        model=model,
        data=rl.Data(train=rows),
        rubric=noise,
        environment=rl.Environment(max_tokens=new_tokens),
        learning=rl.Learning(steps=steps, problems=PROMPTS, samples=SAMPLES),
    )
    with tempfile.TemporaryDirectory() as out:
        rl.train(config, out)
        last = json.loads((Path(out) / "metrics.jsonl").read_text().splitlines()[-1])
    return (
        sum(seconds for name, seconds in last.items() if name.startswith("time/")),
        last["tokens"],
        peak_gib(),
    )


def trl(model, rows, steps, new_tokens):
    """Its fastest set-up here: no gradient checkpointing, and one group at a time in memory."""
    from datasets import Dataset
    from transformers import PrinterCallback, TrainerCallback
    from trl import GRPOConfig, GRPOTrainer

    times = []

    class Clock(TrainerCallback):
        def on_step_begin(self, *_, **__):
            times.append(time.perf_counter())

        on_step_end = on_step_begin

    def reward(completions, **_):
        return [noise(completion[0]["content"]) for completion in completions]

    with tempfile.TemporaryDirectory() as out:
        options = {
            "use_cpu": True,
            "bf16": False,
            "gradient_checkpointing": False,
            "report_to": "none",
        }
        options |= {"per_device_train_batch_size": SAMPLES, "gradient_accumulation_steps": PROMPTS}
        options |= {
            "num_generations": SAMPLES,
            "max_completion_length": new_tokens,
            "max_steps": steps,
        }
        options |= {
            "save_strategy": "no",
            "logging_steps": 1,
            "disable_tqdm": True,
            "loss_type": "dr_grpo",
        }
        trainer = GRPOTrainer(
            model, reward, GRPOConfig(out, **options), Dataset.from_list(rows), callbacks=[Clock()]
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return (
        times[-1] - times[-2],
        trainer.state.log_history[-2]["completions/mean_length"],
        peak_gib(),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt-tokens", type=int, nargs="+", default=[90, 500])
    parser.add_argument("--new-tokens", type=int, default=32)
    parser.add_argument("--steps", type=int, default=2, help="the last one is timed")
    args = parser.parse_args()
    print_header(
        "Prompt tokens", "Trainer", "Seconds a step", "Completion tokens", "Peak GiB", "Speed"
    )
    for length in args.prompt_tokens:
        rows = prompts(args.model, length, args.steps)
        results = {
            f.__name__: in_fresh_process(f, args.model, rows, args.steps, args.new_tokens)
            for f in (trl, markscheme)
        }
        for name, (seconds, tokens, memory) in results.items():
            print_row(
                length,
                name,
                f"{seconds:.1f}",
                f"{tokens:.1f}",
                f"{memory:.1f}",
                f"{results['trl'][0] / seconds:.1f}x",
            )
