"""List the devices that can run models."""

import argparse

import recurra
from recurra.commands._text import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help="show each device's capabilities")


def execute(arguments: argparse.Namespace) -> None:
    rows = []
    for device in recurra.devices():
        rows.append((device.id, device.name + (" (software)" if device.is_software else "")))
        if arguments.verbose:
            rows += [("", f"  {name}: {value}") for name, value in device.capabilities.items()]
    print_table(rows)
