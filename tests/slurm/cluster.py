"""A single-node Slurm of our own on loopback, with its own configuration, ports and munge key."""

import getpass
import ipaddress
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo")
_CONFIGURATION = """\
ClusterName=gfxmatrix
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MaxArraySize=4
KillWait=5
GresTypes=gpu
NodeName=DEFAULT CPUs=2 RealMemory=1000 Gres=gpu:gfx942:1 Features=mi300
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1
PartitionName=cpu Nodes=node Default=YES State=UP
PartitionName=gpu Nodes=node State=UP
PartitionName=closed Nodes=node State=DOWN
"""


def find_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def running_cluster():
    """Yields the variables that point Slurm's commands at it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp")))
        folder.chmod(0o755)
        variables = _configure(folder)
        env = {**os.environ, **variables}

        munge = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(_daemon(folder, env, "munged", "-F", f"--socket={folder}/munge.socket", *munge))
        _wait_for((folder / "munge.socket").exists, folder)
        daemons = [
            stack.enter_context(_daemon(folder, env, "slurmctld", "-D")),
            stack.enter_context(_daemon(folder, env, "slurmd", "-D", "-N", "node")),
        ]
        _wait_for(lambda: all(_listens_on(daemon) for daemon in daemons), folder)
        assert all(address.is_loopback for daemon in daemons for address in _listens_on(daemon))
        _wait_for(lambda: ask(env, "sinfo", "--noheader", "--partition=cpu", "--format=%T") == "idle", folder)
        stack.callback(cancel_jobs, env)
        yield variables


def _configure(folder):
    key = folder / "munge.key"
    key.touch(0o600)
    key.write_bytes(secrets.token_bytes(128))
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = {"controller_port": first.getsockname()[1], "node_port": second.getsockname()[1]}
    (folder / "slurm.conf").write_text(_CONFIGURATION.format(folder=folder, user=getpass.getuser(), **ports))
    # Slurm only counts and hands out the GPU's device file, so any character device will do.
    (folder / "gres.conf").write_text("Name=gpu Type=gfx942 File=/dev/null Flags=amd_gpu_env\n")
    for name in ("state", "spool"):
        (folder / name).mkdir()
    return {"SLURM_CONF": str(folder / "slurm.conf")}


@contextmanager
def _daemon(folder, env, name, *arguments):
    argv = [find_program(name), *arguments]
    # Slurm binds to the address of the host's name, so where that is not loopback the daemons get another.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        argv = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh", *argv]
    with (folder / f"{name}.log").open("wb") as log:
        process = subprocess.Popen(argv, env=env, cwd=folder, stdout=log, stderr=log, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _listens_on(daemon):
    connections = psutil.Process(daemon.pid).net_connections()
    return [ipaddress.ip_address(each.laddr.ip) for each in connections if each.status == psutil.CONN_LISTEN]


def jobs_left(env):
    return ask(env, "squeue", "--noheader", "--format=%F").split()


def cancel_jobs(env):
    if jobs := jobs_left(env):
        ask(env, "scancel", *jobs)
        _wait_for(lambda: not jobs_left(env), Path(env["SLURM_CONF"]).parent)


def ask(env, *argv):
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60).stdout.strip()


def _wait_for(condition, folder):
    give_up = time.monotonic() + 60
    while not condition():
        if time.monotonic() > give_up:
            logs = "\n".join(f"{log.name}:\n{log.read_text()}" for log in folder.glob("*.log"))
            raise TimeoutError(f"Slurm did not get there in a minute.\n{logs}")
        time.sleep(0.1)
