"""How each harness lays out its results. A new one is a line in `LAYOUTS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from markscheme.parsers.transcripts.messages import text_of
from markscheme.scoring.reading.records import Record, Row, RowError, get, has

_NO_TEXT = "it holds log-likelihoods, and no text to score"


class Layout(NamedTuple):
    name: str = ""
    signs: str = ""
    """The fields that give it away."""
    columns: Mapping[str, str] = {}
    added: Callable[[Row], Row] | None = None
    """Works out the columns that a row holds only in pieces. Raises `RowError`."""
    any_gold: bool = False
    """Of a list of golds, any one will do, even in math, where a list is one answer's parts."""
    repeats_by: str = ""
    """Every sample comes again for each value of this column."""

    def completed(self, record: Record, is_optional: bool) -> Record:
        """With `is_optional`, a row that does not fit the layout is left as it is."""
        try:
            return Record(record.line, (row := record.row()) | self.added(row))  # type: ignore[misc]
        except RowError as error:
            fault = error
        except (KeyError, TypeError, AttributeError) as error:
            fault = RowError(f"not as {self.name} writes a row: {error!r}")
        return record if is_optional else Record(record.line, fault)


def _lm_eval(row: Row) -> Row:
    if isinstance(get(row, "resps.0.0"), list):
        raise RowError(_NO_TEXT)
    return {}


def _inspect(row: Row) -> Row:
    """Worked examples have the assistant's role too, and a submitted answer is only in `output`."""
    messages = row["messages"]
    if any(own.get("source") for own in messages):
        ours = (n for n, own in enumerate(messages) if own.get("source") == "generate")
        start = next(ours, len(messages))
        messages = [m for n, m in enumerate(messages) if n >= start or m["role"] != "assistant"]
    said = [text_of(own.get("content")) for own in messages if own["role"] == "assistant"]
    final = get(row, "output.completion") or text_of(get(row, "output.choices.0.message.content"))
    if final.split() not in ([], said[-1].split() if said else []):
        messages = [*messages, {"role": "assistant", "content": final}]
    return {"generated": messages}


def _helm(row: Row) -> Row:
    if row.get("reference_index") is not None:
        raise RowError(_NO_TEXT)
    if not get(row, "result.completions"):
        raise RowError(f"the request failed: {get(row, 'result.error')!s:.200}")
    references = row["instance"]["references"]
    golds = [own["output"]["text"] for own in references if "correct" in own["tags"]]
    added = {}
    if options := row.get("output_mapping"):
        golds = [letter for letter, text in options.items() if text in golds]
        added["choices"] = options
    return added | {"gold": golds[0] if len(golds) == 1 else golds or None}


def _opencompass(row: Row) -> Row:
    asked: Any = row["origin_prompt"]
    if "prompt" in row:
        return {}
    if isinstance(asked, list) and all(has(own, "role") for own in asked):
        turns = (own for own in reversed(asked) if own["role"] in ("HUMAN", "user"))
        asked = next((own.get("prompt", own.get("content")) for own in turns), "")
    return {"prompt": text_of(asked)}


def _responses_batch(row: Row) -> Row:
    if failure := get(row, "response.body.error"):
        raise RowError(f"the request failed: {failure!s:.200}")
    return {}


def _columns(response: str, **others: str) -> dict[str, str]:
    return {"response": response, **others}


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
    *(
        Layout(name, f"custom_id {path}", _columns(path, group="custom_id"), added)
        for name, path, added in [
            ("OpenAI batch", "response.body.choices.*.message", None),
            ("OpenAI batch", "response.body.choices.*.text", None),
            ("OpenAI batch", "response.body.output", _responses_batch),
            ("Anthropic batch", "result.message", None),
        ]
    ),
)

# Beside a file like the first, or above it, those like the rest hold settings, figures or copies.
BESIDE = {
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
        signs = layout.signs.split()
        if any(all(has(row, s) if "." in s else s in row for s in signs) for row in rows):
            return layout
    return Layout()
