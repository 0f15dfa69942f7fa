"""Commands and Python programs, run in processes of their own."""

import os
import subprocess
import sys
import textwrap


def execute(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def start_program(source, *arguments, launcher=(sys.executable,), **variables):
    """`variables` are added to the environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [*launcher, "-c", textwrap.dedent(source), *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish_program(process):
    """What it printed. It must succeed, with nothing on standard error."""
    printed, complaints = process.communicate(timeout=600)
    assert (process.returncode, complaints) == (0, ""), f"status {process.returncode}: {complaints}"
    return printed


def run_program(source, *arguments, **options):
    return finish_program(start_program(source, *arguments, **options))
