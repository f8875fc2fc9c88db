"""Training that is interrupted, killed or shared between processes, and damaged model files."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from world import QUICK, install, one_line_error, split, triples, write

from kgstore.models import archive
from kgstore.models.training.trainer import Trainer

SHOWN, HIDDEN = split()
TRAIN = ["train", "--model", "complex", *QUICK]


def start(*arguments, program="kgstore", **environment):
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | environment, **pipes)


def saved(workspace, name):
    return archive.read_archive(workspace.home / "models" / f"{name}.safetensors", "")


@pytest.fixture
def graph(cli, tmp_path):
    cli.json("ingest", write(tmp_path / "world.tsv", SHOWN))


def interrupt_at(monkeypatch, number):
    """Send this process a real SIGINT during that training step."""
    step, steps = Trainer.step, iter(range(1, 10**9))

    def counted(*arguments):
        if next(steps) == number:
            os.kill(os.getpid(), signal.SIGINT)
        return step(*arguments)

    monkeypatch.setattr(Trainer, "step", counted)


@pytest.mark.parametrize(("model", "step"), [("complex", 25), ("fused", 70), ("rpe", 100)])
def test_resuming_after_ctrl_c_gives_the_model_of_an_unbroken_run(
    cli, graph, workspace, monkeypatch, model, step
):
    command = ["train", "--model", model, *QUICK]
    cli.json(*command, "--name", "unbroken")
    interrupt_at(monkeypatch, step)
    stopped = cli(*command)
    assert stopped.exit_code == 130 and "--resume" in stopped.stderr
    assert list((workspace.home / "checkpoints" / model).glob("*.safetensors"))
    assert one_line_error(cli(*command, "--resume", "--seed", 1), "other facts or settings")
    cli.json(*command, "--resume")

    resumed, unbroken = saved(workspace, model), saved(workspace, "unbroken")
    assert all(torch.equal(resumed.tensors[name], x) for name, x in unbroken.tensors.items())
    assert resumed.document | {"id": ""} == unbroken.document | {"id": ""}
    assert not (workspace.home / "checkpoints" / model).exists()


def test_a_killed_job_leaves_the_old_model_and_the_same_command_then_finishes(
    cli, workspace, store, tmp_path
):
    install(cli, workspace, tmp_path)
    command = ["complete", tmp_path / "world.tsv", "--name", "fused", *TRAIN[1:]]
    before = saved(workspace, "fused").document["id"]
    with start(*command) as job:
        while not list(workspace.home.glob("checkpoints/fused/*.safetensors")):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.01)
        job.kill()
    assert saved(workspace, "fused").document["id"] == before and not store.runs()
    assert cli.json(*command)["candidates"] == len(store.candidates()) > 0
    assert len(store.read_graph().triples) == len(set(SHOWN))


def test_two_jobs_at_once_in_one_workspace_leave_one_whole_run(cli, store, tmp_path):
    command = ["complete", write(tmp_path / "world.tsv", SHOWN), *TRAIN[1:]]
    for job in [start(*command), start(*command)]:
        errors = job.communicate()[1]
        assert job.returncode == 0, errors
    assert len(store.runs()) == 2 and len(store.read_graph().triples) == len(set(SHOWN))
    assert store.candidates() == store.candidates(run=store.runs()[0].id)
    assert cli.json("predict")


def test_a_full_disk_leaves_the_old_model(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)
    file = workspace.home / "models" / "fused.safetensors"
    before = file.read_bytes()
    if not Path("/dev/full").exists():
        pytest.skip("there is no device that is always full")
    file.with_name(f".{file.name}.partial").symlink_to("/dev/full")
    assert one_line_error(cli(*TRAIN, "--name", "fused"), "disk is full")
    assert file.read_bytes() == before
    assert cli.json(*TRAIN, "--name", "fused", "--resume")


def test_a_truncated_or_newer_model_is_refused(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)
    file, model = workspace.home / "models" / "fused.safetensors", saved(workspace, "fused")
    for length in (file.stat().st_size - 1, 100, 0):
        os.truncate(file, length)
        assert one_line_error(cli("predict"), "damaged", "kgstore train")
    archive.write_archive(file, archive.Archive(model.document | {"format": 3}, model.tensors))
    assert one_line_error(cli("predict"), "format version 3", "Upgrade")


@pytest.mark.parametrize("model", ["complex", "rpe"])
def test_two_processes_train_as_well_as_one(cli, graph, tmp_path, model):
    command = ["train", "--model", model, "--dimension", 32, "--set", "batch_size=128"]
    group = {
        "WORLD_SIZE": "2",
        "KGSTORE_RENDEZVOUS": (tmp_path / "rendezvous").as_uri(),
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    jobs = [start(*command, "--name", "two", "--device", "cpu", RANK=r, **group) for r in "01"]
    outputs = [job.communicate(timeout=300) for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0], outputs
    assert "Trained" in outputs[0][0] and not outputs[1][0]
    cli.json(*command, "--name", "one")
    test = write(tmp_path / "test.tsv", HIDDEN)
    one, two = (cli.json("evaluate", "--test", test, "--use", n)["mrr"] for n in ("one", "two"))
    assert two > 0.5 and two > one - 0.08


def test_the_manual_s_torchrun_recipe_trains_one_model(cli, graph, tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "gpus.md").read_text()
    recipe = re.search(r"torchrun (--standalone .*)", manual)[1].split()
    options = [*QUICK, "--epochs", 2, "--with", "nbfnet", "--time-limit", 20, "--device", "cpu"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    job = start(*recipe, *options, program="torchrun", PATH=path, OMP_NUM_THREADS="1")
    output, errors = job.communicate(timeout=300)
    assert job.returncode == 0 and output.count("Trained") == 1, errors
    assert cli.json("evaluate", "--test", write(tmp_path / "test.tsv", HIDDEN))["mrr"] > 0.5


def test_a_model_of_format_version_1_opens(cli, workspace, tmp_path):
    stored = Path(__file__).with_name("fixtures") / "workspace-1"
    cli.json("ingest", stored / "facts.tsv")
    shutil.copytree(stored, workspace.home, dirs_exist_ok=True)
    expected = json.loads((stored / "predictions.json").read_text())
    for options, edges in expected.items():
        found = cli.json("predict", *options.split())
        assert triples(found) == triples(edges)
        assert found[0]["confidence"] == pytest.approx(edges[0]["confidence"], abs=0.05)


def findings(why):
    """The wording has changed: is it out of place, and what does each reason cite and count?"""
    supporting = [reason for reason in why if not reason.startswith(("Ruled out", "Against it"))]
    cited = (frozenset(re.findall(r"[a-z]+\d+", reason)) for reason in supporting)
    counts = (tuple(re.findall(r"(\d+) of (?:the )?(\d+)", reason)) for reason in supporting)
    return [why[0] not in supporting, *cited, *counts]


def test_format_1_s_models_give_the_answers_that_its_release_gave(cli, workspace):
    """answers.json is what version 0.1.0 printed for each command, less the evidence."""
    stored = Path(__file__).with_name("fixtures") / "workspace-1"
    cli.json("ingest", stored / "facts.tsv")
    shutil.copytree(stored, workspace.home, dirs_exist_ok=True)
    for command, edges in json.loads((stored / "answers.json").read_text()).items():
        found = cli.json(*command.split())
        found = found if isinstance(found, list) else [found]
        confidences = [edge["confidence"] for edge in found]
        assert confidences == pytest.approx([old[5] for old in edges], abs=1e-3), command
        if "--head" in command or "--tail" in command:
            assert [edge["score"] for edge in found] == pytest.approx(
                [e[4] for e in edges], abs=1e-3
            )
        # 0.1.0 put a tie-break into a whole-graph list's scores, so its order is not compared.
        reasons = {
            (*triple, *findings(edge["why"]))
            for triple, edge in zip(triples(found), found, strict=True)
        }
        old = {(*edge[:3], *findings(edge[3])) for edge in edges}
        assert reasons == old, command
