"""Finding Java and fetching jars. A failure is one line, and leaves nothing behind."""

import hashlib
import re
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kgstore.errors import KgstoreError
from kgstore.server import NEO4J_VERSION
from kgstore.server.jars import Jar, fetch_jars, pinned_jars
from kgstore.server.java import find_java

CONTENT = b"the bytes of a jar"
JAR = Jar("org.example", "thing", "1.0", "linux", hashlib.sha256(CONTENT).hexdigest())


def fake_java(home, banner):
    java = home / "bin" / "java"
    java.parent.mkdir(parents=True)
    java.write_text(f"#!/bin/sh\necho '{banner}' >&2\n")
    java.chmod(0o755)
    return java


@pytest.fixture
def repository(tmp_path):
    """A Maven repository on loopback: its address, and the file that it serves as JAR."""
    served = tmp_path / "repository/org/example/thing/1.0" / JAR.filename
    served.parent.mkdir(parents=True)
    served.write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "repository")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", served
        server.shutdown()


@pytest.mark.parametrize(
    ("banner", "cause"),
    [
        (None, "no working Java"),
        ("Unable to locate a Java Runtime.", "no working Java"),
        ('java version "1.8.0_392"', "is Java 8"),
        ('openjdk version "11.0.22" 2024-01-16', "is Java 11"),
    ],
)
def test_missing_or_old_java_says_how_to_install(bare_cli, tmp_path, monkeypatch, banner, cause):
    if banner:
        fake_java(tmp_path / "jdk", banner)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "jdk" / "bin"))
    result = bare_cli("db", "start")
    (message,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert cause in message
    assert "apt install" in message
    assert not (tmp_path / "home").exists()


def test_an_old_java_home_gives_way_to_a_new_java_on_the_path(tmp_path, monkeypatch):
    fake_java(tmp_path / "old", 'java version "1.8.0_392"')
    new = fake_java(tmp_path / "new", 'openjdk version "21" 2023-09-19')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "old"))
    monkeypatch.setenv("PATH", str(new.parent))
    assert find_java() == str(new)


def test_every_jar_is_pinned_and_compose_runs_the_same_version():
    jars = pinned_jars()
    assert len({jar.filename for jar in jars}) == len(jars)
    assert all(re.fullmatch("[0-9a-f]{64}", jar.sha256) for jar in jars)
    assert [jar.version for jar in jars if jar.artifact == "neo4j"] == [NEO4J_VERSION]
    compose = Path(__file__).parents[1] / "docker-compose.yml"
    assert f"image: neo4j:{NEO4J_VERSION}-community" in compose.read_text()


def test_a_jar_is_fetched_once_and_again_if_damaged(repository, tmp_path):
    address, served = repository
    (path,) = fetch_jars([JAR], tmp_path / "cache", address)
    path.write_bytes(CONTENT[:5])
    assert fetch_jars([JAR], tmp_path / "cache", address) == [path]
    served.unlink()
    assert fetch_jars([JAR], tmp_path / "cache", address) == [path]
    assert path.read_bytes() == CONTENT


def test_half_a_download_is_not_trusted(repository, tmp_path):
    half = tmp_path / "cache" / f"{JAR.filename}.partial/org/example/thing/1.0" / JAR.filename
    half.parent.mkdir(parents=True)
    half.write_bytes(CONTENT[:5])
    (path,) = fetch_jars([JAR], tmp_path / "cache", repository[0])
    assert path.read_bytes() == CONTENT


def test_a_corrupt_or_absent_download_is_not_kept(repository, tmp_path):
    address, served = repository
    served.write_bytes(b"<html>Sign in to this network</html>")
    with pytest.raises(KgstoreError, match=r"thing-1\.0-linux\.jar.*wrong checksum"):
        fetch_jars([JAR], tmp_path / "cache", address)
    served.unlink()
    with pytest.raises(KgstoreError, match="did not supply"):
        fetch_jars([JAR], tmp_path / "cache", address)
    assert not list((tmp_path / "cache").rglob("*.jar"))


def test_no_network_is_one_line(bare_cli, tmp_path, monkeypatch):
    monkeypatch.setattr("kgstore.server.launch.jar_folder", lambda: tmp_path / "cache")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("KGSTORE_MAVEN_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        result = bare_cli("db", "start")
    notice, message = result.stderr.splitlines()
    assert result.exit_code == 1
    assert notice.startswith("Downloading")
    assert "connection failed" in message
    assert not (tmp_path / "home").exists()


def test_a_heap_that_is_no_size_is_refused(bare_cli, monkeypatch):
    monkeypatch.setenv("KGSTORE_NEO4J_HEAP", "4 gigs")
    result = bare_cli("db", "start")
    assert result.exit_code == 1
    assert "'4 gigs' is not a size" in result.stderr


def test_a_server_that_cannot_start_gives_its_reason(bare_cli, neo4j, monkeypatch):
    monkeypatch.setenv("KGSTORE_NEO4J_HEAP", "1m")
    result = bare_cli("db", "start")
    assert result.exit_code == 1
    assert re.search(r"did not start: .*heap.*console\.log", result.stderr.splitlines()[-1])
