"""Joining a Ray cluster, or starting a private one that keeps to this machine."""

import json
import logging
import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants
from ray._private.services import find_bootstrap_address
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

import rayens
from rayens.distributed import reaper
from rayens.errors import InputError
from rayens.hardware import cores
from rayens.recipes.network import is_import_path

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps the node on loopback
    "RAY_AUTH_MODE": "token",  # for the one port that Ray opens on every interface regardless
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_worker_prestart": "0",
}


@contextmanager
def ray_session(networks: Iterable[str] = ()) -> Iterator[None]:
    """Be connected to Ray, with rayens and the modules of these networks on its workers."""
    if ray.is_initialized():  # The caller's own session, with the caller's own code shipping.
        yield
        return
    code = sorted({str(Path(rayens.__file__).parent), *_user_code(networks)})
    address = os.environ.get("RAY_ADDRESS") or _running_head()
    with (
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        patch("ray._private.worker._worker_logs_enabled", False),  # rayens reports its own faults
        _joined(address, code) if address and address != "local" else _private(code),
    ):
        yield


def _user_code(networks: Iterable[str]) -> Iterator[str]:
    """The top-level file or package of each imported network, unless pip installed it."""
    for network in filter(is_import_path, networks):
        module = sys.modules[network.partition(":")[0].partition(".")[0]]
        for path in getattr(module, "__path__", None) or [getattr(module, "__file__", None)]:
            if path and not {"site-packages", "dist-packages"} & set(Path(path).parts):
                yield path


def _running_head() -> str | None:
    """The address left by `ray start`, if that head still answers."""
    if address := find_bootstrap_address(None):
        host, _, port = address.rpartition(":")
        with suppress(OSError), socket.create_connection((host.strip("[]"), int(port)), timeout=2):
            return str(address)
    return None


@contextmanager
def _joined(address: str, code: list[str]) -> Iterator[None]:
    # A job's own runtime environment may name modules too; the two are then merged.
    with patch.dict(os.environ, RAY_OVERRIDE_JOB_RUNTIME_ENV="1"):
        try:
            _init(address, runtime_env={"py_modules": [*_job_modules(), *code]})
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _job_modules() -> list[str]:
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}"))
    return list(job.get("runtime_env", {}).get("py_modules", []))


@contextmanager
def _private(code: list[str]) -> Iterator[None]:
    with ExitStack() as stack:
        # Ray's sockets lie in this folder, and a socket's path must be short.
        home = stack.enter_context(TemporaryDirectory(prefix="rayens-", dir="/tmp"))
        # Without this file, Ray asks cloud metadata addresses which cloud it is on.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.enter_context(patch.dict(os.environ, _PRIVATE, RAY_AUTH_TOKEN=secrets.token_hex()))
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        AuthenticationTokenLoader.instance().reset_cache()
        spared = _descendants()
        stack.callback(_shut_down, spared)

        roots = [str(Path(path).parent) for path in code]
        path = os.pathsep.join([*roots, *filter(None, [os.environ.get("PYTHONPATH")])])
        with patch.dict(os.environ, HOME=home, PYTHONUSERBASE=site.getuserbase(), PYTHONPATH=path):
            _init("local", num_cpus=cores(), include_dashboard=False, _temp_dir=home)
        pids = [str(process.pid) for process in _descendants() - spared]
        command = [sys.executable, "-P", reaper.__file__, home, *pids]
        watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        stack.callback(watchdog.wait)
        stack.callback(watchdog.kill)
        yield


def _init(address: str, **options: Any) -> None:
    handler = signal.getsignal(signal.SIGTERM)
    ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)  # Ray replaces it.


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def _shut_down(spared: set[psutil.Process]) -> None:
    """Ray's workers outlive its shutdown by a moment, so end them by id, and wait."""
    ours = _descendants() - spared
    ray.shutdown()
    reaper.end_processes(ours)
