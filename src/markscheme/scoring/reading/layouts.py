"""How each harness lays out its results. A new one is a line in `LAYOUTS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from markscheme.parsers.transcripts.messages import text_of
from markscheme.scoring.reading.records import Row, RowError, get, has

_NO_TEXT = "it holds log-likelihoods, and no text to score"


class Layout(NamedTuple):
    name: str = ""
    signature: str = ""
    """The fields by which its rows are recognised, with spaces between them."""
    columns: Mapping[str, str] = {}
    """The column for each role, where that cannot be found by a usual name."""
    derive: Callable[[Row], Row] | None = None
    """Returns columns to add to a row. Raises `RowError` for a row that cannot be scored."""
    any_gold: bool = False
    """A list of golds means "any of these", even in math, where it would be one answer's parts."""
    repeats_by: str = ""
    """The harness writes each sample once for each value of this column. Only the first counts."""

    def fits(self, row: Row) -> bool:
        """A field that is not a path must be spelt exactly, as the harness writes it."""
        return all(has(row, x) if "." in x else x in row for x in self.signature.split())

    def completed(self, row: Row) -> Row:
        """The row with its derived columns. Raises `RowError`."""
        try:
            return row | self.derive(row) if self.derive else row
        except (KeyError, TypeError, AttributeError) as error:
            raise RowError(f"not as {self.name} writes a row: {error!r}") from None


def _lm_eval(row: Row) -> Row:
    if isinstance(get(row, "resps.0.0"), list):
        raise RowError(_NO_TEXT)
    return {}


def _inspect(row: Row) -> Row:
    """The messages to score: without the answers to worked examples, and with a submitted one."""
    messages = row["messages"]
    if any(message.get("source") for message in messages):
        generated = (n for n, message in enumerate(messages) if message.get("source") == "generate")
        start = next(generated, len(messages))
        given = [message for message in messages[:start] if message["role"] != "assistant"]
        messages = given + messages[start:]
    replies = [message for message in messages if message["role"] == "assistant"]
    last_reply = text_of(replies[-1].get("content")) if replies else ""
    # An answer that an agent has submitted through a tool is only in `output`.
    final = get(row, "output.completion") or text_of(get(row, "output.choices.0.message.content"))
    if final.strip() and final.split() != last_reply.split():
        messages = [*messages, {"role": "assistant", "content": final}]
    return {"generated": messages}


def _helm(row: Row) -> Row:
    if row.get("reference_index") is not None:
        raise RowError(_NO_TEXT)
    if not get(row, "result.completions"):
        raise RowError(f"the request failed: {get(row, 'result.error')!s:.200}")
    references = row["instance"]["references"]
    golds = [each["output"]["text"] for each in references if "correct" in each["tags"]]
    added = {}
    if options := row.get("output_mapping"):
        golds = [letter for letter, text in options.items() if text in golds]
        added["choices"] = options
    if len(golds) == 1:
        return added | {"gold": golds[0]}
    return added | {"gold": golds or None}


def _opencompass(row: Row) -> Row:
    asked: Any = row["origin_prompt"]
    if "prompt" in row:
        return {}
    if isinstance(asked, list) and all(has(turn, "role") for turn in asked):
        turns = (turn for turn in reversed(asked) if turn["role"] in ("HUMAN", "user"))
        asked = next((turn.get("prompt", turn.get("content")) for turn in turns), "")
    return {"prompt": text_of(asked)}


def _responses_batch(row: Row) -> Row:
    if failure := get(row, "response.body.error"):
        raise RowError(f"the request failed: {failure!s:.200}")
    return {}


def _columns(response: str, **others: str) -> dict[str, str]:
    return {"response": response, **others}


def _batch(name: str, response: str, derive: Callable[[Row], Row] | None = None) -> Layout:
    return Layout(name, f"custom_id {response}", _columns(response, group="custom_id"), derive)


LAYOUTS = (
    Layout(
        "lm-eval",
        "doc_id resps target",
        _columns("resps.0", gold="target", prompt="arguments.gen_args_0.arg_0", group="doc_id"),
        _lm_eval,
        repeats_by="filter",
    ),
    Layout(
        "Inspect",
        "epoch target messages",
        _columns("generated", gold="target", prompt="input", group="id"),
        _inspect,
        any_gold=True,
    ),
    Layout(
        "HELM",
        "instance.references request.prompt",
        _columns(
            "result.completions.*.text", gold="gold", prompt="request.prompt", group="instance.id"
        ),
        _helm,
        any_gold=True,
    ),
    Layout("evalscope", "sample_score.score.prediction", _columns("sample_score.score.prediction")),
    Layout("OpenCompass", "origin_prompt prediction", _columns("prediction"), _opencompass),
    Layout("MMLU-Pro", "options pred model_outputs", _columns("model_outputs")),
    Layout(
        "NeMo Gym",
        "responses_create_params response",
        _columns("response", prompt="responses_create_params.input"),
    ),
    Layout("ToRA", "code gt", _columns("code", gold="gt")),
    Layout("verl", "input output gts", _columns("output", gold="gts", prompt="input")),
    _batch("OpenAI batch", "response.body.choices.*.message"),
    _batch("OpenAI batch", "response.body.choices.*.text"),
    _batch("OpenAI batch", "response.body.output", _responses_batch),
    _batch("Anthropic batch", "result.message"),
)

# Each key matches a harness's files of rows. Its values match the settings, figures and copies
# that the harness writes beside or above those, which are left out when a folder is read.
SIDE_FILES = {
    "samples_*.jsonl": ("results_*.json",),  # lm-eval
    "scenario_state.json": (  # HELM
        *("run_spec*.json", "scenario.json", "*stats.json", "instances.json", "display_*.json"),
    ),
    "reviews/*/*.jsonl": ("predictions/*/*.jsonl", "reports/*/*.json"),  # evalscope
    "predictions/*/*.json": ("results/*/*.json", "summary/summary_*.csv"),  # OpenCompass
    "data-*-of-*.arrow": ("state.json", "dataset_*.json", "cache-*.arrow"),  # save_to_disk
}


def layout_of(rows: Sequence[Row]) -> Layout:
    """The empty layout, if no harness is recognised."""
    for layout in LAYOUTS:
        if any(map(layout.fits, rows)):
            return layout
    return Layout()
