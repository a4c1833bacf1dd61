"""The command line: arguments in, progress and tables out."""

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from rayens.cli.output import complain
from rayens.errors import InputError, TrainingError

app = App(
    name="rayens",
    help="Train ensembles of small image classifiers, on one machine or a Ray cluster.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for name in "train evaluate predict tune compare inspect preview export recipes".split():  # noqa: SIM905
    app.command(f"rayens.cli.{name}:{name}", name=name)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # `ray job stop` and service managers send SIGTERM; it gets the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        command(*bound.args, **bound.kwargs)
    except (InputError, CycloptsError) as error:
        complain(str(error))
        sys.exit(2)
    except TrainingError as error:
        complain(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        complain("stopped. The same command resumes from the last checkpoints.")
        sys.exit(130)
    sys.exit(0)
