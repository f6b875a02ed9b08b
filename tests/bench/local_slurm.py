"""A real Slurm on this machine: nodes n1 and n2 with one CPU each, partition `all`, and `one` and `two` with a node each."""

import contextlib
import getpass
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

NODES = {"n1": "one", "n2": "two"}


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [each.getsockname()[1] for each in listeners]
    return ports


def configuration(folder: Path, more: dict[str, str]) -> str:
    host = socket.gethostname().split(".")[0]
    controller, *ports = free_ports(1 + len(NODES))
    settings = {
        "ClusterName": "tests", "SlurmctldHost": f"{host}(127.0.0.1)", "SlurmctldPort": controller,
        "SlurmUser": getpass.getuser(), "SlurmdUser": getpass.getuser(), "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder, "SlurmdSpoolDir": folder / "%n", "SlurmctldPidFile": folder / "controller.pid", "SlurmdPidFile": folder / "%n.pid",
        # PMIx keeps its files here, and two nodes on one host must not share them.
        "TmpFS": folder / "%n",
        # A container has no control groups to give out, and no mail.
        "ProctrackType": "proctrack/linuxproc", "MailProg": "/bin/true",
        "SlurmdParameters": "config_overrides", "SchedulerParameters": "batch_sched_delay=0,sched_interval=1", **more,
    }
    lines = [f"{name}={value}" for name, value in settings.items()]
    lines += [f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} CPUs=1" for node, port in zip(NODES, ports)]
    lines += [f"PartitionName={partition} Nodes={node}" for node, partition in NODES.items()]
    return "\n".join([*lines, f"PartitionName=all Nodes={','.join(NODES)} Default=YES", ""])


@contextlib.contextmanager
def cluster(folder: Path, **more: str) -> Iterator[dict[str, str]]:
    """Yields the variables by which Slurm's commands find it. `more` goes into slurm.conf."""
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    env = {**os.environ, **variables, "PATH": os.environ["PATH"] + ":/usr/sbin"}
    (folder / "slurm.conf").write_text(configuration(folder, more))
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(open(folder / "daemons.log", "w"))

        def start(*command: str) -> None:
            stack.callback(stack.enter_context(subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)).terminate)

        def wait_for(answer: str, *question: str) -> None:
            deadline = time.monotonic() + 60
            while subprocess.run(question, env=env, capture_output=True, text=True).stdout.strip() != answer:
                if time.monotonic() > deadline:
                    raise RuntimeError(f"{question[0]} never said {answer!r}:\n{(folder / 'daemons.log').read_text()}")
                time.sleep(0.1)

        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")))
        wait_for("munge.socket", "find", str(folder), "-name", "munge.socket", "-printf", "%f")
        start("slurmctld", "-D")
        for node in NODES:
            (folder / node).mkdir()
            start("slurmd", "-D", "-N", node)
        wait_for(str(len(NODES)), "sinfo", "--noheader", "--partition=all", "--states=idle", "--format=%D")
        try:
            yield variables
        finally:
            subprocess.run(["scancel", "--me"], env=env, check=False)
            wait_for("", "squeue", "--noheader", "--states=running,pending")
