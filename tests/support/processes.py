"""For what a process remembers, such as a stalled wait on a device."""

import json
import subprocess
import sys
from pathlib import Path


def in_new_process(function, *arguments):
    """`function` is at the top of a file in tests/, and its result is JSON."""
    module = function.__module__
    call = f"import json, {module}; print(json.dumps({module}.{function.__name__}(*{arguments!r})))"
    program = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); {call}"
    return json.loads(subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, check=True).stdout)
