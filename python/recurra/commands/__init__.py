"""The command `recurra`. Each subcommand is a module with `add_arguments(parser)` and `execute(arguments)`."""

import argparse
import os
import sys
from collections.abc import Sequence

import recurra
from recurra.commands import bench, check, devices, info, run, stream, tune
from recurra.commands._text import printable

_COMMANDS = (devices, info, run, stream, bench, check, tune)


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="recurra", description=recurra.__doc__)
    parser.add_argument("--version", action="version", version=f"recurra {recurra.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, 1 for a failure, 2 for wrong usage."""
    arguments = _make_parser().parse_args(argv)
    try:
        status = arguments.execute(arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (recurra.Error, OSError, MemoryError) as error:
        print("recurra: error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
