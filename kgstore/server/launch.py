"""One start of the server: its ports, memory, configuration and Java command."""

import json
import os
import re
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from secrets import token_hex

from kgstore.errors import KgstoreError
from kgstore.folders import is_private_folder, write_private_file
from kgstore.limits import machine_memory
from kgstore.server.jars import fetch_jars, jar_folder, pinned_jars
from kgstore.server.java import find_java, java_environment
from kgstore.server.processes import HOME_OPTION, LAUNCH_OPTION, MAIN_CLASS, free_ports

_TEMPLATE = Path(__file__).with_name("neo4j.conf")
# Recovery then moves a log's unreadable end to a zip file and goes on, whatever that end held.
_SKIP_DAMAGE = "internal.dbms.tx_log.fail_on_corrupted_log_files=false\n"
_OPENED_PACKAGES = ("java.nio", "java.io", "sun.nio.ch")
LEAST_HEAP = 1400  # megabytes


@dataclass(frozen=True)
class Memory:
    """The most that the server takes, in Java's notation. Java itself adds about 300 MB."""

    heap: str
    page_cache: str = "384m"

    def __post_init__(self) -> None:
        for size in (self.heap, self.page_cache):
            if not re.fullmatch(r"[1-9][0-9]*[mMgG]", size):
                raise KgstoreError(
                    f"{size!r} is not a size for Neo4j's heap or page cache. "
                    "Write one such as 512m or 4g."
                )

    @classmethod
    def from_environment(cls) -> "Memory":
        """A long list of candidates is one transaction, which must fit in the heap."""
        megabytes = max(machine_memory() // 4 // 2**20, LEAST_HEAP)
        return cls(
            os.environ.get("KGSTORE_NEO4J_HEAP") or f"{megabytes}m",
            os.environ.get("KGSTORE_NEO4J_PAGE_CACHE") or cls.page_cache,
        )


@dataclass(frozen=True)
class Launch:
    """What tells one start from another. It is saved before the process exists."""

    id: str = ""
    bolt_port: int = 0
    http_port: int = 0

    @classmethod
    def read(cls, folder: Path) -> "Launch":
        """The last start. A record that is lost or damaged only costs a restart."""
        try:
            return cls(**json.loads((folder / "launch.json").read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return cls()

    def next(self) -> "Launch":
        """Keep the ports if possible: Browser stores its style and favourites by address."""
        return Launch(token_hex(8), *free_ports(self.bolt_port, self.http_port))

    def write(self, folder: Path, memory: Memory, *, skip_damage: bool) -> None:
        write_private_file(folder / "launch.json", json.dumps(asdict(self)))
        for name in ("conf", "web"):
            (folder / name).mkdir(exist_ok=True)
        settings = _TEMPLATE.read_text(encoding="utf-8").format(**asdict(self), **asdict(memory))
        write_private_file(folder / "conf" / "neo4j.conf", settings + _SKIP_DAMAGE * skip_damage)


def is_server_folder(folder: Path) -> bool:
    """Whether kgstore made this folder for its server, or it holds nothing of anyone else's."""
    if not folder.is_dir():
        return not folder.exists()
    before_launch = (
        {".gitignore", "lock", ".launch.json.partial"} if is_private_folder(folder) else set()
    )
    if Launch.read(folder).id or {path.name for path in folder.iterdir()} <= before_launch:
        return True
    settings, title = folder / "conf" / "neo4j.conf", _TEMPLATE.read_bytes().splitlines()[0]
    return settings.is_file() and settings.read_bytes().startswith(title)


class Neo4jProgram:
    """Java and the checked jars, ready to run in a server's folder."""

    def __init__(self, folder: Path) -> None:
        java = find_java()
        jars = fetch_jars(pinned_jars(), jar_folder(), os.environ.get("KGSTORE_MAVEN_URL"))
        self._folder = folder
        self._java = [java, *(f"--add-opens=java.base/{p}=ALL-UNNAMED" for p in _OPENED_PACKAGES)]
        # In the environment, 200 paths stay out of every process listing.
        self._environment = java_environment(folder) | {
            "CLASSPATH": os.pathsep.join(map(str, jars))
        }

    def set_password(self, password: str, log: Path) -> bool:
        """Set the password of a database that is yet to be created, and tell if that worked."""
        arguments = self._folder / "arguments"  # any user can read a command line
        write_private_file(
            arguments, f"org.neo4j.cli.AdminTool dbms set-initial-password {password}"
        )
        try:
            return self._spawn(["-XX:TieredStopAtLevel=1", "@arguments"], log).wait() == 0
        finally:
            arguments.unlink()

    def serve(self, launch: Launch, memory: Memory, log: Path) -> subprocess.Popen[bytes]:
        arguments = [
            f"-Xmx{memory.heap}",
            "-XX:MaxNewSize=384m",  # so that the heap grows only for what is still in use
            "-XX:+ExitOnOutOfMemoryError",  # a restart recovers; a server that limps on does not
            LAUNCH_OPTION + launch.id,
            MAIN_CLASS,
            f"{HOME_OPTION}{self._folder}",
            f"--config-dir={self._folder / 'conf'}",
            "--console-mode",
        ]
        return self._spawn(arguments, log)

    def _spawn(self, arguments: list[str], log: Path) -> subprocess.Popen[bytes]:
        log.unlink(missing_ok=True)  # what an interrupted set-up left running may still write there
        with log.open("wb") as output:
            return subprocess.Popen(
                [*self._java, *arguments],
                cwd=self._folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # it outlives this command, its Ctrl-C and its terminal
                umask=0o077,
            )
