"""Hosts of the tests' own making, on a network that has no way out."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import descendants, require, wait_for

HEAD = "10.77.0.1"
BIN = Path(sys.executable).parent
SMALL = ["--object-store-memory", str(100 * 2**20), "--disable-usage-stats"]


class Network:
    """A network namespace with a bridge. `enter` runs a command in it; all that it started ends with it."""

    def __init__(self, *addresses):
        can_isolate = shutil.which("ip") and subprocess.run(["unshare", "--net", "true"]).returncode == 0
        require(can_isolate, "iproute2, and root for namespaces")
        script = ["ip link set lo up", "hostname localhost", "ip link add hub type bridge", "ip link set hub up"]
        script += [f"ip address add {address}/24 dev hub" for address in (HEAD, *addresses)]
        self.holder = isolated(["--net", "--uts"], " && ".join([*script, "echo ready", "exec sleep infinity"]))
        assert self.holder.stdout.readline() == "ready\n"
        self.pid = descendants(self.holder.pid)[0]

    def enter(self, *arguments):
        return ["nsenter", "--target", str(self.pid), "--net", "--uts", *map(str, arguments)]

    def enclose(self, *arguments):
        """Like `enter`, for a command whose processes must not outlive the network."""
        return self.enter("--pid", "--mount", f"--wd={os.getcwd()}", *arguments)

    def close(self):
        self.holder.kill()
        self.holder.communicate()


def isolated(namespaces, script, *arguments, **options):
    """Killing the returned process ends all that the script started, as pulling a machine's plug does."""
    unshare = ["unshare", *namespaces, "--pid", "--fork", "--kill-child", "--mount-proc"]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([*unshare, "bash", "-c", script, "-", *map(str, arguments)], **options)


class Cloud:
    """A Ray cluster whose nodes see nothing under `private`, where the driver keeps its files."""

    def __init__(self, folder):
        self.folder, self.private = folder, folder / "driver"
        self.private.mkdir()
        (folder / "ray_bootstrap_config.yaml").write_text("{}")  # Keeps the head from probing for a cloud.
        self.network, self.nodes, self.count = Network(), {}, 0
        self.sockets, self.address = tempfile.mkdtemp(dir="/tmp"), f"{HEAD}:6379"
        self.environment = {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "HOME": str(folder),
            "RAY_TMPDIR": self.sockets,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "1" * 64,
            "RAY_worker_niceness": "0",  # Or other tests starve the workers.
            # A dead node is noticed in seconds.
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_failure_threshold": "3",
            "RAY_health_check_initial_delay_ms": "1000",
        }
        start = ["ray", "start", "--head", "--node-ip-address", HEAD, "--num-cpus", 0, "--include-dashboard", "false"]
        subprocess.run(
            self.network.enclose(*start, *SMALL), env=self.environment, check=True, stdout=subprocess.DEVNULL
        )

    def add_node(self, cpus=1, gpus=0, wait=True, **variables):
        self.count += 1
        name, address = f"node{self.count}", f"10.77.0.{self.count + 1}"
        (home := self.folder / name).mkdir()
        script = """hostname "$1" && mount -t tmpfs none "$3" && mount -t tmpfs none "$RAY_TMPDIR" &&
            echo ready && read && ip link set lo up && ip address add "$2/24" dev eth0 && ip link set eth0 up &&
            ray start --node-ip-address "$2" "${@:4}" > log 2>&1 && touch up && sleep infinity"""
        options = "--address", self.address, "--num-cpus", cpus, "--num-gpus", gpus, *SMALL
        environment = self.environment | {"HOME": str(home), "MOMENTBENCH_NODE_CACHE": str(home / "cache")} | variables
        node = isolated(["--net", "--uts"], script, name, address, self.private, *options, cwd=home, env=environment)
        self.nodes[name] = node
        assert node.stdout.readline() == "ready\n"
        cable = f"ip link add {name} type veth peer name eth0 netns {node.pid} && ip link set {name} master hub up"
        subprocess.run(self.network.enter("bash", "-c", cable), check=True)
        print(file=node.stdin, flush=True)
        if wait:
            wait_for(lambda: (home / "up").exists() or node.poll() is not None)
            assert node.poll() is None, (home / "log").read_text()
        return name

    def remove_node(self, name):
        node = self.nodes.pop(name)
        node.kill()
        node.communicate()

    def workers(self, name):
        found = []
        for pid in descendants(self.nodes[name].pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_text().startswith("ray::Worker"):
                    found.append(pid)
        return found

    def close(self):
        for name in list(self.nodes):
            self.remove_node(name)
        self.network.close()
        shutil.rmtree(self.sockets, ignore_errors=True)
