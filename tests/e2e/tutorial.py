"""usage: tutorial.py PAGE; prints the commands of the tutorial as one bash script."""

import re
import sys
from pathlib import Path


def script_of(page):
    """It stops at the first command that ends otherwise than the page says."""
    lines = []
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", page):
        for command in re.findall(r"(?m)^\$ (.*)", block):
            status = 1 if command.endswith("# fails") else 0
            lines += [f"cat <<'END'\n$ {command}\nEND", command, f"[ $? = {status} ] || exit 1"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(script_of(Path(sys.argv[1]).read_text()), end="")
