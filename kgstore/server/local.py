"""Start, find and stop the Neo4j server that lives in one folder."""

import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from kgstore.errors import DamagedDatabaseError, ForeignFileError, KgstoreError
from kgstore.folders import holding, make_private_folder, write_private_file
from kgstore.progress import log
from kgstore.server.jars import NEO4J_VERSION
from kgstore.server.launch import Launch, Memory, Neo4jProgram, is_server_folder
from kgstore.server.processes import POLL_SECONDS, ServerProcess, server_processes
from kgstore.server.txlog import TransactionLog

_START_SECONDS = 900  # recovery after a crash replays the transaction log
_STOP_SECONDS = 120
_PORT_ATTEMPTS = 3


@dataclass(frozen=True)
class Status:
    """Whether the server is up, and where."""

    running: bool
    uri: str | None = None
    browser: str | None = None
    pid: int | None = None


@dataclass(frozen=True)
class Repair:
    lost: int  # committed transactions that were given up
    copy: Path | None  # the data as it was before; None if there was nothing to repair


class LocalServer:
    """A Neo4j server on loopback, whose data, password and logs are in `home`/neo4j."""

    username = "neo4j"

    def __init__(self, home: Path, memory: Memory | None = None) -> None:
        self.folder = (home / "neo4j").resolve()
        self._memory = memory
        self._log = self.folder / "console.log"
        self._password = self.folder / "password"
        self._data = self.folder / "data"
        self._transaction_logs = [
            TransactionLog(self._data / "transactions" / name) for name in ("neo4j", "system")
        ]
        # There from before the database is created until it first answers, so it holds no facts.
        self._unfinished = self.folder / "unfinished"

    @property
    def exists(self) -> bool:
        """Whether kgstore has made the server's folder."""
        return self.folder.exists() and is_server_folder(self.folder)

    @property
    def uri(self) -> str:
        """The Bolt address of the last start."""
        return f"bolt://127.0.0.1:{Launch.read(self.folder).bolt_port}"

    @property
    def password(self) -> str:
        if not self._password.exists():
            raise KgstoreError(
                f"The local Neo4j's password file, {self._password}, is missing. "
                "Restore it, or use another --home and load the facts again."
            )
        return self._password.read_text(encoding="utf-8").strip()

    def status(self) -> Status:
        server = self._current()
        if server is None or not self._answers():
            return Status(running=False)
        browser = f"http://127.0.0.1:{Launch.read(self.folder).http_port}/browser/"
        return Status(True, self.uri, browser, server.process.pid)

    def start(self) -> Status:
        """Start the server unless it is up, and wait until it answers."""
        if (status := self.status()).running and not self._unfinished.exists():
            return status
        with self._preparing() as (program, memory):
            # Another command may have started it meanwhile, and may have been killed since.
            if not self._wait():
                self._kill_strays()
                self._launch(program, memory, skip_damage=self._has_harmless_damage())
            self._unfinished.unlink(missing_ok=True)
            return self.status()

    def stop(self) -> bool:
        """Stop the server, and tell whether there was one."""
        if not self.exists:
            return False
        with self._lock():
            return self._stop()

    def acknowledge(self) -> None:
        """Note that what has been committed so far must survive any crash."""
        self._transaction_logs[0].acknowledge()

    def repair(self) -> Repair:
        """Copy the data, and start without whatever follows the damage in its transaction log."""
        with self._preparing() as (program, memory):
            self._stop()
            lost = sum(transactions.inspect().lost for transactions in self._transaction_logs)
            copy = self.folder / f"data-before-repair-{datetime.now(UTC):%Y%m%d-%H%M%S}"
            log.info("Copying the data to %s...", copy)
            shutil.copytree(self._data, copy)
            self._launch(program, memory, skip_damage=True)
            self._transaction_logs[0].forget()
            return Repair(lost, copy)

    @contextmanager
    def _preparing(self) -> Iterator[tuple[Neo4jProgram, Memory]]:
        """Create the folder and hold its lock, once nothing else stands in the way of a start."""
        if not is_server_folder(self.folder):
            raise ForeignFileError(self.folder)
        memory = self._memory or Memory.from_environment()
        program = Neo4jProgram(self.folder)
        make_private_folder(self.folder.parent)
        make_private_folder(self.folder)
        self.folder.chmod(0o700)  # a copy may have lost its permissions
        with self._lock():
            yield program, memory

    def _lock(self) -> AbstractContextManager[None]:
        return holding(FileLock(self.folder / "lock"), "starting or stopping Neo4j")

    def _stop(self) -> bool:
        if server := self._current():
            server.end(_STOP_SECONDS)
        return self._kill_strays() or server is not None

    def _has_harmless_damage(self) -> bool:
        """Whether a log ends in a write that never committed. Any other damage is refused."""
        if self._unfinished.exists():
            return False
        found = [transactions.inspect() for transactions in self._transaction_logs]
        if lost := sum(inspection.lost for inspection in found):
            raise DamagedDatabaseError(
                f"The local Neo4j's transaction log, in {self._data / 'transactions'}, is damaged. "
                f"Starting would lose {lost:,} of its latest committed writes, so nothing was "
                "touched. Restore the workspace from a backup, or run `kgstore db repair`, which "
                "keeps a copy and starts without them."
            )
        return any(inspection.torn for inspection in found)

    def _current(self) -> ServerProcess | None:
        """The process of the last start, if it still has the folder that it was started in."""
        expected = (Launch.read(self.folder).id, self.folder)
        for server in server_processes():
            if (server.launch_id, server.started_in) == expected and server.runs_in(self.folder):
                return server
        return None

    def _kill_strays(self) -> bool:
        """End a server whose workspace, this one, was moved or deleted while it ran.

        It is not asked to stop, because it would then write to paths that are no longer its own.
        """
        strays = [server for server in server_processes() if server.runs_in(self.folder)]
        for server in strays:
            server.end(patience=0)
        return bool(strays)

    def _launch(self, program: Neo4jProgram, memory: Memory, *, skip_damage: bool) -> None:
        for other in server_processes():
            if other.started_in == self.folder:  # it would prune this database's logs as its own
                raise KgstoreError(
                    f"The workspace that was here moved to {other.folder.parent} with its Neo4j "
                    "still running. Run `kgstore db stop` with that folder as --home."
                )
        log.info("Starting Neo4j %s in %s...", NEO4J_VERSION, self.folder)
        launch = Launch.read(self.folder)
        for _ in range(_PORT_ATTEMPTS):  # another program can take a port while Java starts
            launch = launch.next()
            launch.write(self.folder, memory, skip_damage=skip_damage)
            if self._unfinished.exists() or not self._data.exists():
                self._set_up(program)
            child = program.serve(launch, memory, self._log)
            threading.Thread(target=child.wait, daemon=True).start()  # leave no zombie
            # `java` may be a script, or replace itself, and meanwhile shows no command line.
            while not (answered := self._wait() or self._answers()) and child.returncode is None:
                time.sleep(POLL_SECONDS)
            if answered and self._wait():
                log.info("Neo4j is at %s, and stays up until `kgstore db stop`.", self.uri)
                return
            if "already in use" not in self._output():
                break
        raise self._failure()

    def _set_up(self, program: Neo4jProgram) -> None:
        """Begin a new database, discarding whatever an interrupted set-up left."""
        self._unfinished.touch()
        shutil.rmtree(self._data, ignore_errors=True)
        if not self._password.exists():
            write_private_file(self._password, token_hex(16))
        if not program.set_password(self.password, self._log):
            raise self._failure()

    def _wait(self) -> bool:
        """Wait until the server answers (True) or there is none (False)."""
        server = self._current()
        deadline = time.monotonic() + _START_SECONDS
        while server and server.alive() and self._log.exists():
            if self._answers():
                return True
            if time.monotonic() > deadline:
                raise KgstoreError(
                    f"Neo4j has not come up in {_START_SECONDS // 60} minutes. "
                    f"Read {self._log}, run `kgstore db stop`, and try again."
                )
            time.sleep(POLL_SECONDS)
        return False

    def _answers(self) -> bool:
        # An open port would not show whose it is.
        return "INFO  Started.\n" in self._output()

    def _output(self) -> str:
        return self._log.read_text("utf-8", errors="replace") if self._log.exists() else ""

    def _failure(self) -> KgstoreError:
        output = self._output().strip()
        causes = re.findall(r"(?:^Caused by:| ERROR) +(.+)", output, re.MULTILINE)
        cause = (causes or output.splitlines() or ["it gave no reason"])[-1]
        return KgstoreError(
            f"Neo4j did not start: {cause[:300].rstrip('.')}. The full log is {self._log}."
        )
