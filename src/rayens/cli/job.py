"""The command line of jobs/ensemble.py: train's, with other defaults."""

from typing import NoReturn

from cyclopts import CycloptsError, MissingArgumentError

from rayens import cli


def main(arguments: list[str]) -> NoReturn:
    command = ["train", *arguments]
    if not any(word.partition("=")[0] == "--engine" for word in arguments):
        command += ["--engine", "ray"]
    try:
        cli.app.parse_args(command, print_error=False, exit_on_error=False)
    except MissingArgumentError:
        command.insert(1, "mnist-5k")
    except CycloptsError:
        pass  # The command reports it.
    cli.main(command)
