import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from commands import BIN, wait_until

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    """Nodes from `ray start`, with a home folder and a token of their own."""

    def __init__(self, start, home):
        self.start, self.home = start, home
        self.address, self.dashboard = f"127.0.0.1:{free_port()}", free_port()
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ADDRESS": "",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "off",
            "RAY_health_check_period_ms": "1000",
        }

    def head(self, *resources, dashboard=False):
        port = self.address.partition(":")[2]
        options = [f"--include-dashboard={dashboard}", f"--dashboard-port={self.dashboard}"]
        client = f"--ray-client-server-port={free_port()}"
        return self._node(["--head", f"--port={port}", client, *options, *resources])

    def worker(self, *resources, hidden=()):
        """The hidden folders are empty for this node, as if it were another machine."""
        if hidden and subprocess.run(["unshare", "-rm", "true"]).returncode:
            pytest.skip("hiding folders from a node needs a mount namespace")
        mounts = "".join(f"mount -t tmpfs none '{folder}' && " for folder in hidden)
        wrapper = ["unshare", "-rm", "sh", "-c", f'{mounts}exec "$@"', "-"] if hidden else []
        return self._node([f"--address={self.address}", *resources], wrapper)

    def rayens(self, *words, **environment):
        return self.start(*words, **self.environment | environment)

    def job(self, action, *words, cwd=ROOT):
        address = f"--address=http://127.0.0.1:{self.dashboard}"
        words = ["job", action, address, *words]
        return self.start(*words, program=BIN / "ray", cwd=cwd, **self.environment)

    def _node(self, options, wrapper=()):
        program, *words = [*wrapper, BIN / "ray", "start", "--block", *options]
        words += ["--node-ip-address=127.0.0.1", f"--dashboard-agent-listen-port={free_port()}"]
        words += ["--min-worker-port=0", "--max-worker-port=0", f"--object-store-memory={2**28}"]
        node = self.start(*words, program=program, cwd=ROOT, PYTHONUNBUFFERED=1, **self.environment)
        node.wait_for(lambda: "Ray runtime started" in node.output, "the node to start")
        return node


@pytest.fixture
def cluster(start):
    home = Path(tempfile.mkdtemp(prefix="ray-", dir="/tmp"))  # short, for Ray's sockets
    yield Cluster(start, home)
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def s3(start):
    """An S3 server with the bucket `runs`: its filesystem, and the query that reaches it."""
    from pyarrow.fs import S3FileSystem

    port = free_port()
    server = start("-H", "127.0.0.1", "-p", port, program=BIN / "moto_server")
    wait_until(lambda: "Running on" in server.output, "the S3 server")
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    keys |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in keys.items():
            patch.setenv(name, value)
        endpoint = f"http://127.0.0.1:{port}"
        filesystem = S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True)
        filesystem.create_dir("runs")
        yield filesystem, f"?endpoint_override={endpoint}&region=us-east-1"
