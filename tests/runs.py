"""A small training run's files, and what it leaves behind."""

import json

import torch
from transformers import AutoModelForCausalLM

from markscheme.rl import load_config, train

TASK = """
from markscheme import OutageError

class Down:
    def reset(self, row):
        return "Hello"

    def step(self, message):
        raise OutageError("no route")

ROWS = [{"question": f"Say {colour}", "answer": colour} for colour in ("red", "green", "blue")]

def turns(query):
    said = ["Say red", f"<search>{query}</search>", f"<result>{query}</result>"]
    said += ["<answer>red</answer>"]
    return [{"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, said)]

def search(query: str):
    return query

def lower_case(response):
    return sum(map(str.islower, response)) / 10

EXAMPLES = [{"messages": turns(query)} for query in ("red", "blue")]
"""
CONFIG = """
model = "{model}"
rubric = "tiny_task:lower_case"
data = {{ train = "tiny_task:ROWS", eval = "tiny_task:ROWS" }}
environment = {{ max_tokens = 6 }}
sampling = {{ temperature = 0.8 }}
learning = {{ steps = 4, problems = 3, samples = 4, learning_rate = 3e-3 }}
compute = {{ bf16 = false }}
logging = {{ checkpoint_every = 2, eval_every = 4 }}
"""
TOOLS = [
    'environment.tools=["tiny_task:search"]',
    "environment.tool_format=tags",
    "environment.system=Go",
]
WARM_UP = ["warm_up.data=tiny_task:EXAMPLES", "warm_up.steps=60", "warm_up.learning_rate=1e-2"]


def write_toml(tiny, folder):
    (folder / "tiny_task.py").write_text(TASK)
    (path := folder / "run.toml").write_text(CONFIG.format(model=tiny))
    return path


def run(toml, name, *overrides):
    checkpoint = train(load_config(toml, *overrides), toml.parent / name)
    return checkpoint, metrics(toml.parent / name)


def metrics(out):
    logged = lines(out / "metrics.jsonl")
    return [{k: v for k, v in line.items() if not k.startswith("time/")} for line in logged]


def weights(checkpoint):
    return torch.cat(
        [w.flatten() for w in AutoModelForCausalLM.from_pretrained(checkpoint).parameters()]
    )


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
