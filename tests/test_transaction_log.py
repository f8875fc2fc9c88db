"""A crash is recovered in silence only where no committed transaction is lost."""

import shutil

import psutil
import pytest
from store_helpers import Cli, fails
from world import write

from kgstore.server import LocalServer
from kgstore.server.txlog import Inspection, TransactionLog

pytestmark = pytest.mark.slow
LOG, CHECKPOINTS = "neostore.transaction.db.0", "checkpoint.0"


def log_folder(home):
    return home / "neo4j" / "data" / "transactions" / "neo4j"


def overwrite(content, start, patch=b"\xa5" * 16):
    return content[:start] + patch + content[start + len(patch) :]


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A workspace whose server was killed after three files of 400 facts."""
    folder = tmp_path_factory.mktemp("crashed")
    server = LocalServer(home := folder / "home")
    try:
        for part in "abc":
            facts = [(f"{part}{i}", f"r{i % 3}", f"e{i % 50}") for i in range(400)]
            Cli().json("ingest", write(folder / f"{part}.tsv", facts), "--home", home)
        psutil.Process(server.status().pid).kill()
    finally:
        server.stop()
    return home


@pytest.fixture
def copy(crashed, tmp_path):
    home = shutil.copytree(crashed, tmp_path / "home")
    yield home
    LocalServer(home).stop()


def inspect_after(home, name, change):
    file = log_folder(home) / name
    whole = file.read_bytes()
    file.write_bytes(change(whole))
    found = TransactionLog(log_folder(home)).inspect()
    file.write_bytes(whole)
    return found


def test_a_write_that_never_committed_loses_nothing(copy):
    assert inspect_after(copy, LOG, bytes) == Inspection(lost=0, torn=False)
    for name in (LOG, CHECKPOINTS):
        for length in (1, 100):  # on a full disk, Neo4j writes the same part again as it stops
            torn = inspect_after(copy, name, lambda old, n=length: old + 2 * old[128 : 128 + n])
            assert torn == Inspection(lost=0, torn=True)


def test_damage_anywhere_after_the_checkpoint_is_a_loss(copy):
    size = (log_folder(copy) / LOG).stat().st_size
    for start in [*range(size // 2, size - 16, size // 100), size - 22, size - 16]:
        for patch in (b"\xa5" * 16, bytes(size - start)):
            assert inspect_after(copy, LOG, lambda old, a=(start, patch): overwrite(old, *a)).lost
        assert inspect_after(copy, LOG, lambda old, end=start: old[:end]).lost


def test_damage_to_what_others_committed_is_a_loss_too(copy):
    TransactionLog(log_folder(copy)).forget()
    for back in (100, 100_000):
        assert inspect_after(copy, LOG, lambda old, n=back: overwrite(old, len(old) - n)).lost


def test_a_damaged_log_stops_every_command_until_it_is_repaired(bare_cli, crashed, copy):
    def data(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in files}

    file = log_folder(copy) / LOG
    file.write_bytes(overwrite(file.read_bytes(), 2 * file.stat().st_size // 3))
    before = data(copy / "neo4j" / "data")
    for command in (["stats"], ["db", "start"]):
        fails(bare_cli(*command), "is damaged", "committed", "kgstore db repair")
    assert data(copy / "neo4j" / "data") == before

    repaired = bare_cli.json("db", "repair")
    assert repaired["lost"] > 0 and data(copy / repaired["copy"]) == before
    assert bare_cli.json("stats")["facts"] in (400, 800)
    assert bare_cli.json("db", "repair") == {"lost": 0, "copy": None}
    bare_cli.json("ingest", *sorted(crashed.parent.glob("*.tsv")))
    psutil.Process(LocalServer(copy).status().pid).kill()
    assert bare_cli.json("stats")["facts"] == 1200
    assert "corrupted" not in (copy / "neo4j" / "conf" / "neo4j.conf").read_text()
