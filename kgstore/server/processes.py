"""Neo4j processes, found by what they run and where.

A stored process id can outlive its process, or be copied with a workspace, so none is stored.
"""

import os
import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MAIN_CLASS = "org.neo4j.server.CommunityEntryPoint"
LAUNCH_OPTION = "-Dkgstore.launch="
HOME_OPTION = "--home-dir="
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class ServerProcess:
    """A server that kgstore started for this user."""

    process: psutil.Process
    launch_id: str
    started_in: Path
    folder: Path  # its working folder, which follows the workspace if that is moved

    def runs_in(self, folder: Path) -> bool:
        return self.folder.exists() and folder.exists() and self.folder.samefile(folder)

    def alive(self) -> bool:
        try:
            # The main thread turns into a zombie before the others let go of the files and ports.
            ended = self.process.status() == psutil.STATUS_ZOMBIE
            return self.process.is_running() and not (ended and self.process.num_threads() <= 1)
        except psutil.NoSuchProcess:
            return False

    def end(self, patience: float) -> None:
        """Ask it to stop, and kill it after `patience` seconds. Neo4j recovers from either."""
        deadline = time.monotonic() + patience
        with suppress(psutil.NoSuchProcess):
            if patience:
                self.process.terminate()
            while self.alive():
                if time.monotonic() >= deadline:
                    self.process.kill()
                time.sleep(POLL_SECONDS)


def server_processes() -> list[ServerProcess]:
    servers = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            command = process.cmdline()
            if MAIN_CLASS not in command or process.uids().real != os.getuid():
                continue
            launch_id, home = _option(command, LAUNCH_OPTION), _option(command, HOME_OPTION)
            if launch_id:
                servers.append(ServerProcess(process, launch_id, Path(home), Path(process.cwd())))
    return servers


def free_ports(*preferred: int) -> list[int]:
    """Each preferred port if it is free, and otherwise, or for 0, one that the system picks."""
    ports = []
    with ExitStack() as probes:
        for port in preferred:
            try:
                probe = socket.create_server(("127.0.0.1", port))
            except OSError:
                probe = socket.create_server(("127.0.0.1", 0))
            ports.append(probes.enter_context(probe).getsockname()[1])
    return ports


def _option(command: list[str], prefix: str) -> str:
    return next((word.removeprefix(prefix) for word in command if word.startswith(prefix)), "")
