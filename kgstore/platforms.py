"""Where kgstore can run."""

import platform

from kgstore.errors import KgstoreError


def require_supported_platform() -> None:
    if platform.system() == "Windows":
        raise KgstoreError(
            "kgstore does not run on Windows itself. Use WSL: run `wsl --install`, and then "
            "install kgstore inside its Linux."
        )
