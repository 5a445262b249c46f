"""Sampling from vLLM and sending it weights: against a scripted server, and the real one."""

import json
import os
import queue
import sys
import threading
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from families import save_family
from runs import metrics, run
from safetensors.torch import load_file
from transformers import AutoTokenizer

from markscheme import SetupError
from markscheme.background import wait_for
from markscheme.rl import Environment, evaluate, load_config, train
from markscheme.rl.episodes.recorder import Recorder
from markscheme.rl.episodes.template import Template
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.world import World
from markscheme.rl.samplers import vllm_weights
from markscheme.rl.samplers.vllm import VllmSampler
from markscheme.rl.samplers.vllm_client import Client
from markscheme.rl.samplers.vllm_weights import ByNccl

AFTER = ["/reset_prefix_cache", "/update_weight_version", "/resume", "/weight_info"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.server.calls.append((self.path, body))
        self.server.key = self.headers["Authorization"]
        reply = self.server.script.get(self.path, lambda _: {})(body)
        self.send_response(reply if isinstance(reply, int) else 200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Vllm(ThreadingHTTPServer):
    """Replies as vLLM 0.35 does. Its samples are a lower-case letter and a capital, by turns."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.version, self.said, self.reason = [], "default", [[70], [40]], "stop"
        self.script = {
            "/v1/completions": self.complete,
            "/v1/models": lambda _: {"data": [{"id": "tiny"}]},
            "/reset_prefix_cache": lambda _: {"success": True},
            "/update_weight_version": lambda body: setattr(self, "version", body["new_version"]),
            "/weight_info": lambda _: {"weight_version": self.version},
            "/get_world_size": lambda _: {"world_size": 2},
        }

    def complete(self, body):
        ids = self.said[len(self.calls) % len(self.said)]
        choice = {"token_ids": ids, "logprobs": {"token_logprobs": [-5.6] * len(ids)}}
        choice |= {"finish_reason": self.reason, "prompt_token_ids": body["prompt"]}
        return {"choices": [choice]}

    def routes(self):
        """With a run of the same route given once."""
        return [route for route, _ in groupby(route for route, _ in self.calls)]

    def bodies(self, route):
        return [body for own, body in self.calls if own == route]


@pytest.fixture
def vllm():
    with Vllm() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run_on(vllm, toml, *overrides):
    own = "sampling.engine=vllm", f"sampling.url={vllm.url}", "learning.steps=2", "data.eval=[]"
    return run(toml, "out", *own, *overrides)


def test_whole_weights_go_by_folder_in_bf16_between_a_pause_and_a_resume(toml, vllm, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "key")
    seen = []
    vllm.script["/collective_rpc"] = lambda body: seen.append(
        load_file(Path(body["kwargs"]["weights_path"]) / "model.safetensors")["model.norm.weight"]
    )
    checkpoint, _ = run_on(vllm, toml, "compute.bf16=true", "learning.learning_rate=0.1")
    update, sample = ["/pause?mode=wait", "/collective_rpc", *AFTER], ["/v1/completions"]
    assert vllm.routes() == ["/v1/models", *update, *2 * [*sample, "/weight_info", *update]]
    last = load_file(checkpoint / "model.safetensors")["model.norm.weight"]
    assert torch.equal(seen[-1], last.bfloat16())
    assert not torch.equal(seen[-1], seen[0])
    assert len({body["new_version"] for body in vllm.bodies("/update_weight_version")}) == 3
    whole = {"temperature": 0.8, "top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    assert vllm.bodies("/v1/completions")[-1].items() >= (whole | {"model": "tiny"}).items()
    assert vllm.key == "Bearer key"
    assert not (toml.parent / "out/.weights").exists()


def test_with_lora_only_the_adapter_travels(toml, vllm):
    sent = {}
    vllm.script["/v1/load_lora_adapter"] = lambda body: sent.update(
        {body["lora_path"]: load_file(Path(body["lora_path"]) / "adapter_model.safetensors")}
    )
    run_on(vllm, toml, "learning.lora_rank=2")
    assert len(sent) == 3
    assert all("lora_" in name for weights in sent.values() for name in weights)
    assert {body["model"] for body in vllm.bodies("/v1/completions")} == {"markscheme"}


def test_a_step_that_changed_nothing_sends_nothing(toml, vllm):
    vllm.said = [[70]]
    _, logged = run_on(vllm, toml)
    assert [line["flat_groups"] for line in logged[1:]] == [1, 1]
    assert len(vllm.bodies("/collective_rpc")) == 1


def test_an_evaluation_sends_nothing_to_a_server_that_it_started(toml, vllm, monkeypatch):
    started = SimpleNamespace(url=vllm.url, close=lambda: None)
    monkeypatch.setattr("markscheme.rl.actor.Server", lambda *_: started)
    assert evaluate(load_config(toml, "sampling.engine=vllm"))["rows"] == 3
    assert not vllm.bodies("/collective_rpc")


def test_a_busy_cache_is_asked_again(toml, vllm):
    answers = iter([False])
    vllm.script["/reset_prefix_cache"] = lambda _: {"success": next(answers, True)}
    run_on(vllm, toml, "learning.steps=1")
    assert len(vllm.bodies("/reset_prefix_cache")) == 3


@pytest.mark.parametrize(
    ("route", "reply", "message"),
    [
        ("/reset_prefix_cache", {"success": False}, "would not empty its prefix cache"),
        ("/reset_prefix_cache", "<html>", "has no success"),
        ("/collective_rpc", 500, "refused /collective_rpc: 500"),
        ("/collective_rpc", 404, "VLLM_SERVER_DEV_MODE=1"),
        ("/weight_info", {"weight_version": "theirs"}, "serves the weights 'theirs'"),
        ("/v1/completions", 401, "VLLM_API_KEY"),
        ("/v1/completions", {"choices": [{"finish_reason": "abort"}]}, "the reason 'abort'"),
        ("/v1/completions", {"choices": [{"finish_reason": "stop"}]}, "left out tokens"),
    ],
)
def test_a_wrong_reply_stops_the_run_and_leaves_the_server_running(
    toml, vllm, route, reply, message
):
    vllm.script[route] = lambda _: reply
    with pytest.raises(SetupError, match=message):
        run_on(vllm, toml, "sampling.timeout=1" if reply == {"success": False} else "seed=0")
    assert len(vllm.bodies("/resume")) == len(vllm.bodies("/pause?mode=wait")) == 1


def test_a_batch_from_a_server_that_was_restarted_is_not_trained_on(toml, vllm):
    vllm.script["/v1/completions"] = lambda b: setattr(vllm, "version", "new") or vllm.complete(b)
    with pytest.raises(SetupError, match="It was restarted"):
        run_on(vllm, toml)
    assert len(metrics(toml.parent / "out")) == 1


def test_an_environment_that_is_down_stops_the_run(toml, vllm):
    with pytest.raises(SetupError, match="outage: no route"):
        run_on(vllm, toml, "environment.custom=tiny_task:Down")


def test_a_dead_sampler_stops_the_run(toml):
    with Vllm() as closed:
        pass
    with pytest.raises(SetupError, match="is not answering"):
        run_on(closed, toml)


def test_stop_strings_past_the_four_that_it_takes_still_end_a_turn(tiny, vllm):
    template = Template(AutoTokenizer.from_pretrained(tiny))
    vllm.said, vllm.reason = [template.encode("<e>x</e> and on </f>")], "length"
    offer = SimpleNamespace(tools=None, stop=[f"</{tag}>" for tag in "abcdef"])
    with closing(Client(vllm.url, 5)) as client:
        sampler = VllmSampler(client, template.stop_ids, 1)
        recorder = Recorder(template, sampler, Environment(), "", offer)
        message, stop = wait_for(recorder.generate([{"role": "user", "content": "Go"}]))
    assert (message["content"], stop) == ("<e>x</e>", "done")
    assert len(recorder.logprobs) == len(recorder.sampled_ids)
    assert len(vllm.calls[0][1]["stop"]) == 4


@pytest.fixture
def nccl(vllm, monkeypatch):
    """Stands for vLLM's NCCL group, in which each side waits for the other. Gives what arrived."""
    wire, joined, arrived = queue.Queue(1), threading.Barrier(2, timeout=20), {}

    def broadcast(iterator, group, src, post_iter_func):
        assert (group, src) == (wire, 0)
        for item in iterator:
            wire.put(post_iter_func(item), timeout=20)

    def join(info):
        arrived["init"] = info
        joined.wait()
        return wire

    def receive(body):
        info = body["update_info"]
        for name, dtype, shape in zip(
            *map(info.get, ("names", "dtype_names", "shapes")), strict=True
        ):
            arrived[name] = tensor = wire.get(timeout=20)
            assert (tensor.dtype, list(tensor.shape)) == (getattr(torch, dtype), shape)
            assert tensor.is_contiguous()

    vllm.script["/init_weight_transfer_engine"] = lambda _: {"rank": joined.wait()}
    vllm.script["/update_weights"] = receive
    theirs = SimpleNamespace(trainer_init=join, packed_nccl_broadcast_producer=broadcast)
    for module in ("nccl_common", "packed_tensor"):
        monkeypatch.setitem(sys.modules, f"vllm.distributed.weight_transfer.{module}", theirs)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    yield arrived
    joined.abort()


def policy_for(toml, *overrides):
    return Policy(load_config(toml, "compute.bf16=true", *overrides), World("cpu"))


@pytest.mark.parametrize("family", ["gemma3", "llama4", "qwen3_moe"])
def test_nccl_sends_what_the_models_files_would_hold(toml, tiny, vllm, nccl, family):
    model = save_family(family, tiny, toml.parent / family)
    with closing(Client(vllm.url, 30)) as client:
        transfer = ByNccl(client, policy_for(toml, f"model={model}"))
        transfer.send(), transfer.send()
    update = [
        "/pause?mode=wait",
        "/start_weight_update",
        "/update_weights",
        "/finish_weight_update",
    ]
    first = ["/v1/models", "/get_world_size", "/init_weight_transfer_engine"]
    assert vllm.routes() == first + 2 * [*update, *AFTER]
    ours = nccl.pop("init")
    assert ours == {
        "master_address": "127.0.0.1",
        "master_port": ours["master_port"],
        "world_size": 3,
    }
    assert vllm.bodies(first[2]) == [{"init_info": ours | {"rank_offset": 1, "packed": True}}]
    assert vllm.bodies("/finish_weight_update")[-1] == {"weight_version": vllm.version}
    stored = load_file(Path(model) / "model.safetensors")
    torch.testing.assert_close(nccl, {n: w.bfloat16() for n, w in stored.items()}, atol=0, rtol=0)


@pytest.mark.usefixtures("nccl")
def test_a_refused_rendezvous_is_not_waited_for(toml, vllm):
    vllm.script["/init_weight_transfer_engine"] = lambda _: 500
    with closing(Client(vllm.url, 30)) as client, pytest.raises(SetupError, match="refused /init"):
        ByNccl(client, policy_for(toml)).send()


@pytest.mark.parametrize(
    ("overrides", "visible", "expected"),
    [
        (['sampling.gpus="1,2"'], None, True),
        (['sampling.gpus="0"'], "4,5", True),
        (['sampling.gpus="4"'], "4,5", False),
        (['sampling.gpus="0"'], None, False),
        ([], None, False),
        (['sampling.gpus="1"', "learning.lora_rank=2"], None, False),
        (['sampling.gpus="1"', "sampling.transfer=folder"], None, False),
        (["sampling.url=http://127.0.0.1"], None, False),
        (["sampling.url=http://127.0.0.1", "sampling.transfer=nccl"], None, True),
    ],
)
def test_nccl_is_for_cards_of_its_own(toml, monkeypatch, overrides, visible, expected):
    policy = policy_for(toml, "sampling.engine=vllm", *overrides)
    policy.layout = replace(policy.layout, on_gpu=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    monkeypatch.setattr(vllm_weights, "find_spec", bool)
    monkeypatch.setattr(vllm_weights, "require", max)
    assert vllm_weights.uses_nccl(policy) == expected


@pytest.mark.parametrize("by_nccl", [False, True])
def test_a_server_that_we_start_is_told_if_weights_come_by_nccl(toml, monkeypatch, by_nccl):
    monkeypatch.setattr("markscheme.rl.actor.uses_nccl", lambda _: by_nccl)
    with pytest.raises(SetupError, match="vLLM did not start"):
        run(toml, "out", "sampling.engine=vllm", 'sampling.command=["echo"]')
    assert ("--weight-transfer-config" in (toml.parent / "out/vllm.log").read_text()) == by_nccl


@pytest.mark.vllm
@pytest.mark.parametrize("extra", [[], ["learning.lora_rank=8", "learning.learning_rate=1e-3"]])
def test_real_vllm_follows_each_update(tmp_path, extra):
    """VLLM_COMMAND may hold another `sampling.command`, as a TOML list."""
    if own := os.environ.get("VLLM_COMMAND"):
        extra = [*extra, f"sampling.command={own}"]
    overrides = [
        "sampling.engine=vllm",
        "sampling.temperature=1.2",
        "learning.steps=3",
        "compute.bf16=false",
    ]
    config = load_config(
        Path("examples/lookup.toml"), *overrides, "logging.eval_problems=2", *extra
    )
    train(config, tmp_path)
    gaps = [line["sampler_gap"] for line in metrics(tmp_path)[1:]]
    assert len(gaps) == 3
    assert max(gaps) < 1e-3
