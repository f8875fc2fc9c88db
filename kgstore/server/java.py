"""The Java runtime that Neo4j needs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from kgstore.errors import KgstoreError

OLDEST_JAVA = 17

_REMEDY = (
    "Install it (Debian or Ubuntu: apt install openjdk-17-jre-headless; macOS: brew install "
    "--cask temurin@17), point JAVA_HOME at it, or set NEO4J_URI to use a server of your own."
)


def find_java() -> str:
    """The first Java that is new enough, in `JAVA_HOME` and then on the `PATH`."""
    home = os.environ.get("JAVA_HOME")
    places = [shutil.which("java", path=Path(home, "bin")) if home else None, shutil.which("java")]
    found = "no working Java was found"
    for java in filter(None, places):
        version = _major_version(java)
        if version >= OLDEST_JAVA:
            return str(Path(java).absolute())
        if version:
            found = f"{java} is Java {version}"
    raise KgstoreError(f"The local Neo4j needs Java {OLDEST_JAVA} or later, but {found}. {_REMEDY}")


def java_environment(neo4j_home: Path) -> dict[str, str]:
    """This process's environment, without the settings and password of any other Neo4j."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
    # Java decodes file names by the locale, and cannot open a non-ASCII path under plain "C".
    return kept | {"NEO4J_HOME": str(neo4j_home), "LC_ALL": "C.UTF-8"}


def _major_version(java: str) -> int:
    """8 for "1.8.0", 17 for "17.0.15", and 0 for a program that gives no version."""
    banner = subprocess.run([java, "-version"], capture_output=True, check=False).stderr
    match = re.search(rb'version "(?:1\.)?(\d+)', banner)
    return int(match[1]) if match else 0
