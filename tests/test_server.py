"""The local server: its safe settings, and its life through crashes, moves and races."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
import time

import psutil
import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError, ClientError

from kgstore.errors import KgstoreError
from kgstore.server import LocalServer, Status, launch
from kgstore.server.processes import free_ports, server_processes

PROGRAM = [sys.executable, "-c", "from kgstore.cli.main import main; main()"]


def run_cypher(server, query):
    with GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as driver:
        return [record.value() for record in driver.execute_query(query).records]


def processes_in(server):
    return [found for found in server_processes() if found.runs_in(server.folder)]


def db_start(home):
    """`db start` in a process of its own, under a locale that knows only ASCII."""
    command = [*PROGRAM, "db", "start", "--json", "--home", home]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"})


class TestSettings:
    def test_only_two_ports_are_open_and_only_on_loopback(self, neo4j):
        sockets = psutil.Process(neo4j.status().pid).net_connections()
        hosts = [s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == "LISTEN"]
        assert hosts == ["127.0.0.1", "127.0.0.1"]

    def test_the_password_is_needed_and_private(self, neo4j):
        default = GraphDatabase.driver(neo4j.uri, auth=("neo4j", "neo4j"))
        with default, pytest.raises(AuthError):
            default.verify_connectivity()
        assert run_cypher(neo4j, "RETURN 1") == [1]
        assert stat.S_IMODE((neo4j.folder / "password").stat().st_mode) == 0o600
        assert stat.S_IMODE(neo4j.folder.stat().st_mode) == 0o700
        assert neo4j.password not in " ".join(psutil.Process(neo4j.status().pid).cmdline())

    def test_cypher_cannot_read_files(self, neo4j, tmp_path):
        (tmp_path / "private.csv").write_text("secret\n")
        with pytest.raises(ClientError, match="allow_csv_import_from_file_urls"):
            run_cypher(neo4j, f"LOAD CSV FROM '{tmp_path.as_uri()}/private.csv' AS r RETURN r")

    def test_nothing_is_reported(self, neo4j):
        names = "'dbms.usage_report.enabled', 'client.allow_telemetry'"
        assert run_cypher(neo4j, f"SHOW SETTINGS {names} YIELD value") == ["false", "false"]


@pytest.fixture(scope="class")
def survivor(tmp_path_factory):
    """A server that holds one node. Its first set-up was killed, then two commands raced."""
    home = tmp_path_factory.mktemp("faults") / "my wörk 知识"
    server = LocalServer(home)
    try:
        with db_start(home) as doomed:
            while not (server.folder / "data" / "databases" / "system").exists():
                assert doomed.poll() is None
                time.sleep(0.05)
            doomed.kill()
        for found in processes_in(server):
            found.end(patience=0)
        racers = [db_start(home), db_start(home)]
        server.reports = [json.loads(racer.communicate()[0]) for racer in racers]
        run_cypher(server, "CREATE (:Kept {value: 7})")
        yield server
    finally:
        server.stop()


@pytest.mark.slow
class TestFaults:
    """A start takes seconds, so these share a server, and the last one stops it."""

    def test_after_a_killed_set_up_two_commands_share_one_server(self, survivor):
        first, second = survivor.reports
        assert first == second
        assert first["running"]
        assert len(processes_in(survivor)) == 1

    def test_two_workspaces_share_nothing(self, survivor, neo4j):
        assert survivor.uri != neo4j.uri
        assert survivor.password != neo4j.password
        assert run_cypher(neo4j, "MATCH (n:Kept) RETURN count(n)") == [0]

    def test_a_copy_never_takes_the_original_s_server_for_its_own(self, survivor, tmp_path):
        shutil.copytree(survivor.folder.parent, tmp_path / "copy")
        copy = LocalServer(tmp_path / "copy")
        assert copy.status() == Status(running=False)
        assert not copy.stop()
        assert run_cypher(survivor, "MATCH (n:Kept) RETURN n.value") == [7]

    def test_restart_after_a_kill_with_stale_files_and_ports_taken(self, survivor, monkeypatch):
        old_port = int(survivor.uri.rpartition(":")[2])
        processes_in(survivor)[0].end(patience=0)
        assert survivor.status() == Status(running=False)
        (survivor.folder / "lock").write_text(str(os.getpid()))
        (survivor.folder / "run" / "neo4j.pid").write_text(str(os.getpid()))
        squatters = [socket.create_server(("127.0.0.1", old_port))]

        def lose_the_first_race(*preferred):
            ports = free_ports(*preferred)
            if len(squatters) == 1:
                squatters.append(socket.create_server(("127.0.0.1", ports[0])))
            return ports

        monkeypatch.setattr(launch, "free_ports", lose_the_first_race)
        survivor.start()
        taken = [squatter.getsockname()[1] for squatter in squatters]
        for squatter in squatters:
            squatter.close()
        assert int(survivor.uri.rpartition(":")[2]) not in taken
        assert run_cypher(survivor, "MATCH (n:Kept) RETURN n.value") == [7]

    def test_a_workspace_moved_while_running_keeps_its_data(self, survivor, bare_cli):
        home, uri = survivor.folder.parent, survivor.uri
        moved = LocalServer(home.with_name("moved"))
        home.rename(moved.folder.parent)
        try:
            with pytest.raises(KgstoreError, match=r"moved to .*moved.* db stop"):
                LocalServer(home).start()
            assert moved.start().uri == uri
            assert len(processes_in(moved)) == 1
            assert run_cypher(moved, "MATCH (n:Kept) RETURN n.value") == [7]
            assert not bare_cli.json("db", "stop", "--home", moved.folder.parent)["running"]
            assert not processes_in(moved)
            assert "Stopped." in (moved.folder / "console.log").read_text()
        finally:
            moved.stop()


@pytest.mark.parametrize("record", ["", '{"pid": 1}', '{"id": "a", "bolt_port": 1}'])
def test_a_stale_or_damaged_record_is_a_stopped_server(tmp_path, record):
    server = LocalServer(tmp_path)
    server.folder.mkdir()
    (server.folder / "launch.json").write_text(record)
    (server.folder / "console.log").write_text("INFO  Started.\n")
    with subprocess.Popen(["cat"], cwd=server.folder, stdin=subprocess.PIPE) as bystander:
        assert server.status() == Status(running=False)
        assert not server.stop()
        assert bystander.poll() is None
