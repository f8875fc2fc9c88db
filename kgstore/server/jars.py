"""Neo4j's jars: pinned in jars.tsv, fetched once for all workspaces, and checked at each start."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from kgstore.errors import KgstoreError
from kgstore.folders import holding
from kgstore.progress import log, progress_bar

NEO4J_VERSION = "5.26.30"

_PINS = Path(__file__).with_name("jars.tsv")
_THREADS = 6
_ATTEMPTS = 3

# jgo warns about a bad download on standard error, and `_download` reports the same thing better.
logging.getLogger("jgo").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Jar:
    """A Maven artifact, and the digest that it must have."""

    group: str
    artifact: str
    version: str
    classifier: str
    sha256: str

    @property
    def filename(self) -> str:
        return "-".join(filter(None, (self.artifact, self.version, self.classifier))) + ".jar"

    def matches(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


def pinned_jars() -> list[Jar]:
    lines = _PINS.read_text(encoding="utf-8").splitlines()
    return [Jar(*line.split("\t")) for line in lines if not line.startswith("#")]


def jar_folder() -> Path:
    return user_cache_path("kgstore") / f"neo4j-{NEO4J_VERSION}"


def fetch_jars(jars: Sequence[Jar], folder: Path, repository: str | None = None) -> list[Path]:
    """Give the jars' paths in `folder`, first downloading any that is missing or damaged.

    `repository` is the address of a Maven repository to use in place of the public one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with holding(FileLock(folder / "lock"), "downloading Neo4j"):
        if missing := [jar for jar in jars if not jar.matches(folder / jar.filename)]:
            log.info("Downloading %d of Neo4j's jars to %s...", len(missing), folder)
            with progress_bar("Downloading") as show, ThreadPoolExecutor(_THREADS) as pool:
                downloads = pool.map(lambda jar: _download(jar, folder, repository), missing)
                for done, _ in enumerate(downloads, 1):
                    show(done / len(missing), f"{done} of {len(missing)}")
    return [folder / jar.filename for jar in jars]


def _download(jar: Jar, folder: Path, repository: str | None) -> None:
    from jgo.maven import MavenContext
    from requests import RequestException

    # jgo trusts whatever is in its cache, even half a file, so each attempt starts with none.
    staging = folder / f"{jar.filename}.partial"
    remotes = {"mirror": repository} if repository else None
    maven = MavenContext(repo_cache=staging, local_repos=[], remote_repos=remotes, timeout=30)
    release = maven.project(jar.group, jar.artifact).at_version(jar.version)
    for _ in range(_ATTEMPTS):
        shutil.rmtree(staging, ignore_errors=True)
        try:
            path = release.artifact(classifier=jar.classifier).resolve()
            if jar.matches(path):
                path.replace(folder / jar.filename)
                return
            cause = "it arrived with the wrong checksum"
        except RequestException as error:
            cause = f"the connection failed ({type(error).__name__})"
        except RuntimeError:  # jgo's answer to any status but 200
            cause = "the Maven repository did not supply it"
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    raise KgstoreError(
        f"Could not download {jar.filename}: {cause}. Check the network and run the command "
        "again, or set KGSTORE_MAVEN_URL to a mirror."
    )
