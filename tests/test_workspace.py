"""Which folder and which database a workspace uses, and its lock."""

import socket
import stat
import subprocess
import sys

import pytest

from kgstore.errors import KgstoreError
from kgstore.service.workspace import Login, Workspace

HOLDER = """
import sys
from kgstore.service.workspace import Workspace
with Workspace(sys.argv[1]).lock():
    print("held", flush=True)
    sys.stdin.read()
"""


def test_home_is_the_argument_then_the_variable_then_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Workspace().home == tmp_path / ".kgstore"
    monkeypatch.setenv("KGSTORE_HOME", "from variable")
    assert Workspace().home == tmp_path / "from variable"
    assert Workspace("given").home == tmp_path / "given"
    assert not list(tmp_path.iterdir())


def test_a_new_home_is_private_and_ignored_by_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    workspace = Workspace(tmp_path / "home")
    with workspace.lock(), workspace.lock():
        (workspace.home / "model").write_text("weights")
    assert stat.S_IMODE(workspace.home.stat().st_mode) == 0o700
    assert subprocess.check_output(["git", "-C", tmp_path, "status", "--porcelain"]) == b""


def test_a_folder_of_the_user_s_own_is_not_hidden_from_git(tmp_path):
    (tmp_path / "thesis.tex").touch()
    tmp_path.chmod(0o755)
    with Workspace(tmp_path).lock():
        assert not (tmp_path / ".gitignore").exists()
        assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_a_file_is_no_home(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KgstoreError, match="is a file"):
        Workspace(tmp_path / "file")


def test_an_env_file_overrides_the_environment_and_local_ignores_both(tmp_path, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "bolt://first.invalid")
    monkeypatch.setenv("NEO4J_DATABASE", "films")
    file = tmp_path / "env"
    file.write_bytes(b"\xef\xbb\xbfNEO4J_URI=bolt://second.invalid\r\nNEO4J_PASSWORD=a${b}\r\n")
    assert Workspace().remote == Login("bolt://first.invalid", "neo4j", "", "films")
    remote = Workspace(env_file=file).remote
    assert remote == Login("bolt://second.invalid", "neo4j", "a${b}", "films")
    assert "a${b}" not in repr(remote)
    assert Workspace(env_file=file, local=True).remote is None


def test_an_env_file_that_names_no_server_is_refused(tmp_path):
    with pytest.raises(KgstoreError, match="No such file"):
        Workspace(env_file=tmp_path / "env")
    (tmp_path / "env").write_text("NEO4J_URL=bolt://typo.invalid\n")
    with pytest.raises(KgstoreError, match="sets no NEO4J_URI"):
        Workspace(env_file=tmp_path / "env")


def test_a_second_command_waits_until_the_first_ends_even_by_a_kill(tmp_path):
    (tmp_path / "neo4j").mkdir()
    program = [sys.executable, "-c", "from kgstore.cli.main import main; main()"]
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], stdin=pipe, stdout=pipe) as one:
        assert one.stdout.readline() == b"held\n"
        with subprocess.Popen([*program, "db", "stop", "--home", tmp_path], stderr=pipe) as two:
            notice, waiting = two.stderr.readline(), two.poll() is None
            one.kill()
    assert b"Waiting for another kgstore command" in notice
    assert waiting
    assert two.returncode == 0


def test_status_and_stop_create_nothing(bare_cli, tmp_path):
    for action in ("status", "stop"):
        state = bare_cli.json("db", action)
        assert (state["running"], state["uri"]) == (False, None)
    assert not list(tmp_path.iterdir())


def test_a_server_of_the_user_s_own_is_used_and_never_stopped(cli, neo4j, workspace):
    assert cli.json("db", "start")["uri"] == neo4j.uri
    assert neo4j.password not in cli("db", "browser").output
    assert not cli.json("db", "stop")["running"]
    assert cli.json("db", "status")["running"]
    assert not workspace.home.exists()


def test_no_server_at_the_address_is_one_line(bare_cli, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("NEO4J_URI", f"bolt://{address}")
        result, state = bare_cli("db", "start"), bare_cli.json("db", "status")
    (message,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert address in message
    assert not state["running"]
