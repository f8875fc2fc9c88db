"""What every command shares: options, output, and one line for a failure."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from kgstore.cli.common import command
from kgstore.cli.main import COMMANDS, Program
from kgstore.cli.output import line, table
from kgstore.errors import KgstoreError
from kgstore.records import Step

MAIN = "from kgstore.cli.main import main; main()"


@pytest.fixture
def run(bare_cli, monkeypatch):
    """Run a function as if it were a command."""

    def run(function, *options):
        monkeypatch.setattr(Program, "get_command", lambda *_: command(function))
        return bare_cli("probe", *options)

    return run


def test_help_lists_every_command_and_imports_nothing_heavy():
    code = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {MAIN}"
    output = subprocess.check_output([sys.executable, "-c", code, "--help"], text=True)
    *text, modules = output.splitlines()
    assert set(COMMANDS) <= {row.split()[0] for row in text if row.strip()}
    assert not {"numpy", "pandas", "torch", "neo4j", "rich", "numba"} & set(modules.split())


def test_work_that_needs_no_model_does_not_wait_for_torch():
    modules = ("export", "graph", "ingestion", "review", "page.app", "page.report")
    code = (
        f"import sys, {', '.join(f'kgstore.service.{own}' for own in modules)}; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "dgl", "lightgbm", "numba"} & set(loaded)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "db"])
def test_every_command_takes_the_shared_options(bare_cli, name):
    text = bare_cli(name, "--help").stdout
    assert all(option in text for option in ("--json", "--home", "--env-file", "--key"))


@pytest.mark.parametrize("words", ["--json db status", "db --json status", "db status --json"])
def test_shared_options_go_anywhere(bare_cli, words):
    assert json.loads(bare_cli(*words.split()).stdout)["running"] is False


def test_the_later_home_wins_and_labels_add_up(bare_cli, monkeypatch, tmp_path):
    seen = []
    probe = command(lambda call: seen.append(call.session))
    monkeypatch.setattr(Program, "get_command", lambda *_: probe)
    bare_cli("--home", "a", "--label", "A", "probe", "--home", tmp_path, "--label", "B")
    assert seen[0].home == tmp_path
    assert seen[0].selection.labels == ("A", "B")


@pytest.mark.parametrize("words", ["nonsense", "--nonsense", "db strat", "db status --home"])
def test_a_usage_error_is_one_line(bare_cli, words):
    result = bare_cli(*words.split())
    (message,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert message.endswith("--help`.")


@pytest.mark.parametrize(
    ("error", "status", "text"),
    [
        (KgstoreError("No entity 'a\nb\x1b[2J'."), 1, r"No entity 'a\nb\x1b[2J'."),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (MemoryError(), 1, "Out of memory"),
        (torch.OutOfMemoryError("CUDA out of memory"), 1, "The GPU ran out of memory"),
        (OSError(errno.ENOSPC, "No space", "model.bin"), 1, "The disk is full (model.bin)"),
        (PermissionError(errno.EACCES, "Permission denied", "out.csv"), 1, "denied (out.csv)"),
    ],
)
def test_a_failure_is_one_line(run, error, status, text):
    def fail(session):
        raise error

    result = run(fail, "--json")
    (message,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (status, "")
    assert text in message


def status_written_to(descriptor, home):
    words = [sys.executable, "-c", MAIN, "db", "status", "--home", home]
    result = subprocess.run(words, stdout=descriptor, stderr=subprocess.PIPE, text=True)
    os.close(descriptor)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1
    return message


def test_a_closed_pipe_is_one_line(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert "output was closed" in status_written_to(writer, tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_is_one_line(tmp_path):
    assert "disk is full" in status_written_to(os.open("/dev/full", os.O_WRONLY), tmp_path)


def test_json_is_one_standard_document_whatever_else_is_printed(run):
    def chatty(session):
        print("a library's banner")
        values = (Step("r"), np.float32(0.5), np.arange(2), float("nan"), Path("p"), "知\x1b")
        session.show(values, lambda: line("text"))

    expected = [{"relation": "r", "inverse": False}, 0.5, [0, 1], None, "p", "知\x1b"]
    assert json.loads(run(chatty, "--json").stdout) == expected


def test_text_stays_text(capsys):
    name, long = "[bold]:smile:[/x]\x1b[31m\u202e", "x" * 300
    line(name)
    table([name, "score"], [[name, 0.12345], [[long, "second"], None]], title=name)
    printed = capsys.readouterr().out
    assert printed.count(r"[bold]:smile:[/x]\x1b[31m\u202e") == 4
    assert "\x1b" not in printed
    assert all(text in printed for text in (long, "\nsecond", "0.123\n"))
