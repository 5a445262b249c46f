"""Evaluate an environment against the scripted server, and read back what was saved."""

import json

from markscheme import rl


def calls(*made):
    """A hosted model's turn that makes each `(name, arguments)`."""
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in made]
    listed = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return {"message": {"content": None, "tool_calls": listed}, "finish_reason": "tool_calls"}


def in_turn(*turns):
    """A script by which every episode says these, and the last one ever after."""

    def script(request):
        said = sum(message["role"] == "assistant" for message in request["messages"])
        return turns[min(said, len(turns) - 1)]

    return script


def config_for(rows=({"prompt": "Go"},), rubric="steps", samples=1, **environment):
    return rl.Config(
        model="",
        data=rl.Data(eval=list(rows)),
        rubric=rubric,
        environment=rl.Environment(**environment),
        logging=rl.Logging(eval_samples=samples),
    )


def saved(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def rewards(rows):
    return [row["markscheme"]["reward"] for row in rows]


def results(row):
    """Each call's result, and whether it failed."""
    turns = row["markscheme"]["episode"]["turns"]
    return [(c.get("result"), c.get("failed", False)) for t in turns for c in t.get("calls", ())]
