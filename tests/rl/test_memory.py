"""The layout that is chosen for models of real size, of which there is only the config."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from markscheme import SetupError
from markscheme.rl import Compute, load_config
from markscheme.rl.doctor.models import settings_of
from markscheme.rl.learning.layout import choose_layout
from markscheme.rl.learning.memory import GIB, Shape
from markscheme.rl.learning.source import Source
from markscheme.rl.learning.world import World

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    @cache
    def made(size):
        settings_of(size).save_pretrained(folder := tmp_path_factory.mktemp("config"))
        return Source(str(folder))

    return made


@pytest.fixture
def cards(monkeypatch):
    """So many GPUs of 80 GB, as rank 0 sees them."""

    def world(count):
        own = World("cpu")
        own.device, own.size, own.has_group = type(own.device)("cuda:0"), count, count > 1
        own.gather, own.device_memory = lambda value: [value], lambda: 79.2 * GIB
        return own

    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return world


@pytest.mark.parametrize(("size", "billions"), [("1.5B", 1.54), ("7B", 7.62), ("32B", 32.76)])
def test_the_shapes_have_the_published_sizes(source, size, billions):
    assert round(Shape.of(source(size).skeleton).weights / 1e9, 2) == billions


@pytest.mark.parametrize(
    ("recipe", "size", "count", "sharded"),
    [("gsm8k", "1.5B", 1, False), ("wikipedia", "7B", 1, False), ("gsm8k_7b", "7B", 3, True)],
)
def test_the_recipes_fit_cards_of_80_gb(source, cards, caplog, recipe, size, count, sharded):
    config = load_config(EXAMPLES / f"{recipe}.toml")
    assert f"Qwen2.5-{size}-" in config.model
    assert choose_layout(config, source(size), cards(count), True).sharded == sharded
    assert not caplog.messages


def test_it_shards_only_where_a_copy_does_not_fit_and_the_user_has_not_chosen(source, cards):
    config = load_config(EXAMPLES / "gsm8k.toml")
    assert not choose_layout(config, source("1.5B"), cards(4), True).sharded
    derived = replace(config, compute=replace(config.compute, micro_batch_tokens=2048))
    assert choose_layout(derived, source("7B"), cards(4), True).sharded
    with pytest.raises(SetupError, match=r'on 4 devices, .* = "fsdp"'):
        choose_layout(
            replace(config, compute=Compute(distributed="ddp")), source("7B"), cards(4), True
        )


def test_what_cannot_fit_is_refused_with_what_would(source, cards):
    config = load_config(EXAMPLES / "gsm8k.toml")
    with pytest.raises(SetupError, match=r"about 113\.5 GiB on each device") as refusal:
        choose_layout(config, source("7B"), cards(1), True)
    for advice in ("learning.lora_rank = 16", "torchrun on 4 devices", "sampling.gpus"):
        assert advice in str(refusal.value)
    assert "kl" not in str(refusal.value)
    assert choose_layout(config, source("7B"), cards(1), trains=False).need.peak < 15 * GIB
    larger = replace(config, compute=Compute(memory_gib=288))
    assert not choose_layout(larger, source("7B"), cards(1), True).sharded


def test_what_fits_unless_episodes_are_long_gets_a_warning(source, cards, caplog):
    config = load_config(EXAMPLES / "gsm8k.toml", "environment.max_length=200000")
    choose_layout(config, source("1.5B"), cards(1), True)
    assert "at most 100000 for environment.max_length" in caplog.text


def test_a_share_that_vllm_cannot_start_in_gets_a_warning(source, cards, caplog):
    config = load_config(EXAMPLES / "wikipedia.toml", "sampling.gpu_memory=0.2")
    choose_layout(config, source("7B"), cards(1), True)
    assert "vLLM needs 17 GiB or more of each card, and gets 16" in caplog.text


def test_nothing_is_loaded_or_written_before_the_refusal(toml, source):
    from runs import run

    with pytest.raises(SetupError, match="on each device"):
        run(toml, "out", f"model={source('32B').weights}", "compute.memory_gib=80")
    assert not (toml.parent / "out").exists()
