"""Makes certificates with the very commands of docs/daemon.md."""

import re
import subprocess
from pathlib import Path


def issue(folder: Path, server: str, clients: list[str]) -> None:
    """A folder for each name, below `folder`. The server's is `server`, a host's name or address."""
    page = (Path(__file__).parents[2] / "docs" / "daemon.md").read_text()
    definitions = re.findall(r"```sh\n(.*?)\n\n# For example", page, re.DOTALL)[0]
    kind = "IP" if server[0].isdigit() else "DNS"
    script = f'set -e\n{definitions}\nissue "$1" serverAuth "{kind}:$1"\nshift\nfor name; do issue "$name" clientAuth; done'
    folder.mkdir(exist_ok=True)
    subprocess.run(["sh", "-c", script, "sh", server, *clients], cwd=folder, check=True, capture_output=True)
