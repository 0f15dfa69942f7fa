"""detect_voice.py as a Ray Data job, for more recordings than one machine can take.

It joins a running cluster: the one that RAY_ADDRESS names, or else this machine's. Every node needs Recurra,
soundfile, soxr and the folder at the same path.
"""

import io
import sys
from typing import Any

import audio
import detect_voice
import ray
import soundfile

import recurra


class Detector:
    """Ray makes one in each worker. The session arrives pickled, with its model, and picks that machine's device."""

    def __init__(self, session: recurra.InferenceSession) -> None:
        self.streams = session.streams(detect_voice.FILES_AT_ONCE, detect_voice.STATE)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[Any]]:
        recordings, unread = {}, []
        for path, contents in zip(batch["path"], batch["bytes"]):
            try:
                recordings[str(path)] = audio.read_mono(io.BytesIO(contents))
            except soundfile.LibsndfileError as error:
                unread.append(f"{path!r}: {error.error_string}")
        found = detect_voice.speech_probabilities(self.streams, list(recordings.values())) if recordings else []
        lines = [
            detect_voice.describe(path, detect_voice.speech_segments(each)) for path, each in zip(recordings, found)
        ]
        return {"line": lines + unread, "failed": [False] * len(lines) + [True] * len(unread)}


def main() -> int:
    arguments = detect_voice.parse_arguments(__doc__)
    ray.init(address="auto")
    # The workers get these two modules with the job, so they need no copy of this folder.
    for module in (audio, detect_voice):
        ray.cloudpickle.register_pickle_by_value(module)
    session = detect_voice.open_silero(arguments.model, arguments.device, threads=1)
    files = ray.data.read_binary_files([str(path.absolute()) for path in arguments.paths], include_paths=True)
    results = files.map_batches(
        Detector,
        fn_constructor_args=(session,),
        batch_size=detect_voice.FILES_AT_ONCE,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(min_size=1),
    )
    status = 0
    for row in results.iter_rows():
        print(row["line"], file=sys.stderr if row["failed"] else sys.stdout)
        status |= int(row["failed"])
    return status


if __name__ == "__main__":
    sys.exit(main())
