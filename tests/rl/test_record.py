"""What a run records, what it may change when it resumes, and starting from what it saved."""

import json
import shutil
from importlib.metadata import version

import pytest
import torch
from peft import LoraConfig, get_peft_model
from runs import lines, metrics, run, weights, write_toml
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM
from typer.testing import CliRunner

from markscheme import SetupError
from markscheme.cli import app
from markscheme.rl import evaluate, load_config

FILES = {
    "rows.jsonl": '{"prompt": "Say red", "gold": "red"}',
    "held_out.jsonl": '{"prompt": "Say blue", "gold": "blue"}',
    "shown.jsonl": '{"prompt": "Say red", "messages": [{"role": "assistant", "content": "red"}]}',
    "rubric.toml": '[[reward]]\ntype = "text_answer"\nweight = 1',
}
ON_FILES = ["data.train=rows.jsonl", "data.eval=held_out.jsonl", "rubric=rubric.toml"]
WARM = ["warm_up.data=shown.jsonl", "warm_up.steps=1"]
LORA = "learning.lora_rank=4"


@pytest.fixture(scope="module")
def begun(tiny, tmp_path_factory):
    toml = write_toml(tiny, folder := tmp_path_factory.mktemp("begun"))
    for name, text in FILES.items():
        (folder / name).write_text(text)
    run(toml, "out", *ON_FILES, *WARM, "learning.steps=1")
    run(toml, "full", "learning.learning_rate=0.03")
    run(toml, "lora", "learning.learning_rate=0.03", LORA)
    return folder


@pytest.fixture
def toml(begun, tmp_path):
    return shutil.copytree(begun, tmp_path / "copy") / "run.toml"


def test_it_records_each_start(toml):
    changes = "learning.steps=2", "learning.kl=0.1", "learning.samples=2", "data.eval=rows.jsonl"
    checkpoint, logged = run(toml, "out", *ON_FILES, *WARM, *changes)
    assert [line["step"] for line in logged] == [0, 1, 2]
    first, second = lines(toml.parent / "out/run.jsonl")
    assert [(own["first_step"], own["settings"]["learning"]["kl"]) for own in (first, second)] == [
        (0, 0),
        (2, 0.1),
    ]
    assert second["versions"]["markscheme"] == version("markscheme")
    assert "TextAnswer(" in second["rubric"]
    assert {n for n, own in second["digests"].items() if own != first["digests"][n]} == {
        "data.eval"
    }
    assert json.loads((checkpoint / "markscheme.json").read_text())["digests"] == second["digests"]


@pytest.mark.parametrize(
    ("file", "old", "new", "name"),
    [
        ("rows.jsonl", '"red"', '"pink"', "data.train"),
        ("shown.jsonl", '"red"', '"pink"', "warm_up"),
        ("rubric.toml", "1", "2", "rubric"),
    ],
)
def test_an_edited_file_is_refused_and_nothing_is_lost(toml, file, old, new, name):
    before = {path: path.read_bytes() for path in toml.parent.glob("out/**/*.json*")}
    (toml.parent / file).write_text(FILES[file].replace(old, new))
    with pytest.raises(SetupError, match=f"another {name}\\. "):
        run(toml, "out", *ON_FILES, *WARM)
    assert before == {path: path.read_bytes() for path in toml.parent.glob("out/**/*.json*")}


def test_the_commands_take_a_runs_folder(toml, monkeypatch):
    def command(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    monkeypatch.chdir(toml.parent)
    evaluated = command("eval run.toml --model lora --out again.jsonl")
    assert "lora/checkpoints/step-000004" in evaluated.stderr
    assert all(name in evaluated.stdout for name in ("used a tool", "stopped by max_tokens"))
    last = [metrics(toml.parent / name)[-1]["eval/reward"] for name in ("full", "lora")]
    for other in ("lora", "again.jsonl"):
        reward = json.loads(command(f"compare full {other} --json").stdout)["reward"]
        assert [reward["a"], reward["b"]] == pytest.approx(last)
    command("filter full --varied --out kept.jsonl")
    assert [row["sample_count"] for row in lines(toml.parent / "kept.jsonl")] == [16] * 3


def test_another_programs_log_is_not_overwritten(toml):
    (log := toml.parent / "metrics.jsonl").write_text('{"step": 1, "loss": 2}')
    with pytest.raises(SetupError, match="another program's"):
        run(toml, ".")
    assert lines(log) == [{"step": 1, "loss": 2}]


def test_a_warm_up_is_neither_dropped_nor_added(toml):
    with pytest.raises(SetupError, match="another warm_up"):
        run(toml, "out", *ON_FILES)
    with pytest.raises(SetupError, match="another warm_up"):
        run(toml, "full", *WARM)


@pytest.mark.parametrize(
    "file",
    ["markscheme.json", "optimizer/.metadata", "optimizer/__0_0.distcp", "model.safetensors"],
)
def test_a_damaged_checkpoint_is_named(toml, file):
    (toml.parent / "full/checkpoints/step-000004" / file).write_text("{}")
    with pytest.raises(SetupError, match=r"cannot .*step-000004"):
        run(toml, "full", "learning.steps=5")


@pytest.mark.parametrize(
    ("earlier", "model", "extra"),
    [
        ("full", "full", []),
        ("full", "full", [LORA]),
        ("lora", "lora", [LORA]),
        ("lora", "lora/checkpoints/step-000004", [LORA]),
        ("lora", "lora", []),
    ],
)
def test_a_run_starts_from_an_earlier_one(toml, earlier, model, extra):
    before, own = metrics(toml.parent / earlier), [f"model={model}", "learning.kl=0.1", *extra]
    run(toml, "next", *own, "learning.steps=2")
    checkpoint, logged = run(toml, "next", *own)
    assert logged[0]["eval/reward"] == before[-1]["eval/reward"] != before[0]["eval/reward"]
    assert logged[1]["kl"] < 1e-9 < logged[3]["kl"]
    assert (checkpoint / "adapter_config.json").exists() == bool(extra)
    again = evaluate(load_config(toml, "model=next"))["mean_reward"]
    assert again == pytest.approx(logged[-1]["eval/reward"])


def test_an_adapter_goes_on_from_its_own_weights(toml):
    checkpoint, _ = run(toml, "next", "model=lora", LORA, "learning.steps=1")
    start = toml.parent / "lora/checkpoints/step-000004"
    ours, theirs = (load_file(own / "adapter_model.safetensors") for own in (checkpoint, start))
    torch.testing.assert_close(ours, theirs, atol=3.1e-3, rtol=0)


@pytest.mark.parametrize("extra", [[], [LORA]])
def test_a_run_outlives_the_one_that_it_started_from(toml, extra):
    own = "model=full", "learning.kl=0.1", *extra
    _, expected = run(toml, "unbroken", *own)
    run(toml, "next", *own, "learning.steps=2")
    shutil.rmtree(toml.parent / "full")
    (toml.parent / "next").rename(toml.parent / "moved")
    checkpoint, logged = run(toml, "moved", *own)
    assert logged[-1] == pytest.approx(expected[-1], abs=1e-5)
    assert weights(checkpoint).isfinite().all()
    run(toml, "third", "model=moved", *extra, "learning.steps=1")
    shutil.rmtree(toml.parent / "moved")
    _, logged = run(toml, "third", "model=moved", *extra)
    assert logged[0]["eval/reward"] == expected[-1]["eval/reward"]


def test_a_lost_copy_is_made_again_only_from_the_same_checkpoint(toml):
    for steps in (1, 2):
        run(toml, "next", "model=full", LORA, f"learning.steps={steps}")
        shutil.rmtree(toml.parent / "next/checkpoints/start")
    run(toml, "full", "learning.steps=5")
    with pytest.raises(SetupError, match="began from another checkpoint"):
        run(toml, "next", "model=full", LORA)


def test_a_users_model_in_the_copys_place_is_left_alone(toml, tiny):
    mine = shutil.copytree(tiny, toml.parent / "next/checkpoints/start")
    run(toml, "next", f"model={mine}", "learning.steps=1")
    assert torch.equal(weights(mine), weights(tiny))


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_an_adapter_of_tied_embeddings_is_not_merged(toml, tiny):
    lora = LoraConfig(r=2, target_modules=["q_proj", "lm_head"])
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(tiny), lora)
    adapted.save_pretrained(toml.parent / "theirs")
    with pytest.raises(SetupError, match="tied to the head"):
        run(toml, "next", "model=theirs")


def test_ctrl_c_in_a_checkpoint_is_no_fault_of_the_disk(toml, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("torch.distributed.checkpoint.FileSystemWriter.write_data", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(toml, "full", "learning.steps=5")


def test_what_cannot_be_started_from_is_refused(toml):
    with pytest.raises(SetupError, match="an adapter of rank 4"):
        run(toml, "next", "model=lora", "learning.lora_rank=8")
    adapter = toml.parent / "lora/checkpoints/step-000004/adapter_model.safetensors"
    save_file({f"other.{name}": own for name, own in load_file(adapter).items()}, adapter)
    with pytest.raises(SetupError, match="missing adapter keys"):
        run(toml, "next", "model=lora", LORA)
    shutil.rmtree(toml.parent / "full/checkpoints")
    with pytest.raises(SetupError, match="has no checkpoint yet"):
        run(toml, "last", "model=full")
