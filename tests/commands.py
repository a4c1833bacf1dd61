"""Real commands in the background, and the faults that tests inflict on them."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

NETWORKS = Path(__file__).parent / "networks"
BIN = Path(sys.executable).parent
GATED = ["--set", "network=homemade:Gated", "--epochs", "3", "--threads", "1", "--device", "cpu"]


def wait_until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


class Command:
    """Its processes carry a mark in their environment, by which even orphans are found."""

    def __init__(self, words, folder, cwd=NETWORKS, **environment):
        self.mark = uuid.uuid4().hex
        self.log = folder / f"{self.mark}.log"
        # Unless told not to, Ray writes its workers' titles over their environment.
        marked = {"RAYENS_TEST_MARK": self.mark, "SPT_NOENV": "1"}
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [str(word) for word in words],
                env=os.environ | marked | {name: str(each) for name, each in environment.items()},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text()

    def finish(self, status=0):
        assert self.process.wait(400) == status, self.output
        return self.output

    def wait_for(self, condition, what):
        def reached():
            found = condition()
            assert found or self.process.poll() is None, self.output
            return found

        return wait_until(reached, what)

    def processes(self):
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("RAYENS_TEST_MARK") == self.mark
        ]

    def assert_nothing_left(self):
        wait_until(lambda: not self.processes(), "its processes to end", seconds=60)

    def kill(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.1)
        self.process.wait()


class Gate:
    """The test's side of `homemade.Gated`."""

    def __init__(self, folder):
        self.folder = folder

    def close(self):
        for file in self.folder.glob("waiting-*"):
            file.unlink()
        (self.folder / "closed").touch()

    def open(self):
        (self.folder / "closed").unlink(missing_ok=True)

    def catch(self, command, count=1):
        """The processes of the members that wait at the gate, once there are this many."""

        def waiting():
            pids = [int(file.name.partition("-")[2]) for file in self.folder.glob("waiting-*")]
            return [psutil.Process(pid) for pid in pids] if len(pids) >= count else None

        return command.wait_for(waiting, "members to reach the gate")
