"""Which folder and which database a workspace uses, and its lock."""

import socket
import stat
import subprocess
import sys

import pytest
from store_helpers import fails

from kgstore.errors import KgstoreError
from kgstore.service.login import Login
from kgstore.service.workspace import Workspace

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


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        *(
            (name, f"Rename {name} to NEO4J_URI")
            for name in ("NEO4J_URL", "neo4j_uri", "NEO4J_HOST")
        ),
        *((name, f"Rename {name} to NEO4J_URI") for name in ("NEO4J_BOLT_URL", "NOE4J_URI")),
        *((name, "Set NEO4J_URI") for name in ("NEO4J_PASSWORD", "NEO4J_USER", "NEO4J_DATABASE")),
        ("NEO4J_AUTH", "unset NEO4J_AUTH"),
    ],
)
def test_signs_of_another_database_with_no_address_are_refused(
    bare_cli, tmp_path, monkeypatch, name, fix
):
    monkeypatch.setenv(name, "hunter2")
    fails(result := bare_cli("stats"), name, fix)
    assert "hunter2" not in result.output
    assert bare_cli("db", "stop").exit_code == 0
    assert not list(tmp_path.iterdir())


def test_a_misspelt_variable_beside_the_address_is_refused_where_it_matters(tmp_path, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "bolt://first.invalid")
    monkeypatch.setenv("NEO4J_USER", "neo4j")
    assert Workspace().remote.username == "neo4j"
    (tmp_path / "env").write_text("NEO4J_URL=bolt://second.invalid\n")
    with pytest.raises(KgstoreError, match="Rename NEO4J_URL"):
        Workspace(env_file=tmp_path / "env")
    monkeypatch.setenv("NEO4J_DB", "films")
    with pytest.raises(KgstoreError, match=r"NEO4J_DB is set.*NEO4J_DATABASE"):
        Workspace()


def test_variables_that_name_no_database_are_ignored(monkeypatch):
    for name in ("HOME", "CONF", "VERSION", "server_bolt_advertised__address"):
        monkeypatch.setenv(f"NEO4J_{name}", "something")
    monkeypatch.setenv("NEO4J_PASSWORD", "")
    assert Workspace().remote is None


@pytest.mark.parametrize(
    "uri", ["bolt://me:hunter2@host", "me:hunter2@host", "neo4j://host?password=hunter2"]
)
def test_an_address_is_printed_without_its_password(uri):
    login = Login(uri, "neo4j", "")
    assert login.address.endswith("host") and "hunter2" not in login.address + repr(login)


def test_each_command_says_which_database_it_uses(cli, neo4j, monkeypatch):
    for command in (["stats"], ["query", "RETURN 1"], ["undo", "--list"], ["clear", "--json"]):
        assert cli(*command).stderr == f"Database: neo4j at {neo4j.uri}\n"
    for name in ("URI", "USERNAME", "PASSWORD"):
        monkeypatch.delenv(f"NEO4J_{name}")
    home = neo4j.folder.parent
    assert cli("stats", "--home", home).stderr == f"Database: the local Neo4j in {home}\n"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("neo4j/conf/neo4j.conf", "stats"),
        ("neo4j/data/databases/neo4j/neostore", "stats"),
        ("neo4j/.gitignore", "stats"),
        ("neo4j", "stats"),
        ("models/fused.safetensors", "train"),
        ("checkpoints/fused/weights.pt", "train"),
        ("keys.json", "stats"),
        ("composed.json", "stats"),
        ("lock", "clear"),
        ("demo/notes.txt", "demo"),
    ],
)
def test_nothing_of_the_user_s_in_the_home_is_taken_over(bare_cli, tmp_path, file, command):
    def everything():
        paths = tmp_path.rglob("*")
        return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in paths}

    (own := tmp_path / "home" / file).parent.mkdir(parents=True)
    own.write_text('{"mine": "kept"}')
    before = everything()
    fails(bare_cli(command), "kgstore did not make", file.partition("/")[0], "--home")
    assert bare_cli("db", "stop").exit_code == 0
    assert everything() == before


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
