"""Show a model's inputs, outputs, operators and likely state."""

import argparse
from difflib import SequenceMatcher

from recurra import Error, InferenceSession
from recurra.commands import _options, _samples
from recurra.commands._samples import Feeds
from recurra.commands._text import format_shape, print_table, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    _samples.add_sample_arguments(parser)


def likely_state(feeds: Feeds, outputs: Feeds) -> dict[str, str]:
    """Output name -> the input that it probably feeds: one of its shape and type, with the most similar name."""
    candidates = [
        (output, name)
        for name, fed in feeds.items()
        for output, result in outputs.items()
        if (fed.shape, fed.dtype) == (result.shape, result.dtype) and "mask" not in name.lower()
    ]
    candidates.sort(key=lambda pair: -SequenceMatcher(None, pair[0][:200], pair[1][:200]).ratio())
    pairs: dict[str, str] = {}
    for output, name in candidates:
        if output not in pairs and name not in pairs.values():
            pairs[output] = name
    # A frame may have its result's shape. Something has to be the frame, and state tends to have more axes.
    arrays = [name for name, fed in feeds.items() if fed.ndim > 0]
    is_all_paired = arrays and set(arrays) <= set(pairs.values())
    frame = min(arrays, key=lambda name: feeds[name].ndim) if is_all_paired else None
    return {output: pairs[output] for output in outputs if pairs.get(output, frame) != frame}


def _describe_state(arguments: argparse.Namespace, session: InferenceSession) -> str:
    # Exporters leave most output shapes open, so it takes a run to learn them.
    try:
        feeds = _samples.make_feeds(arguments, session, lambda feeds: session.run(None, feeds))
    except Error as error:
        if arguments.shape or arguments.input:
            raise
        return f"unknown, since made-up inputs failed: {error}".replace("\n", " ")
    names = [output.name for output in session.get_outputs()]
    pairs = likely_state(feeds, dict(zip(names, session.run(None, feeds))))
    return " ".join(f"--state {output}={name}" for output, name in pairs.items()) or "none"


def execute(arguments: argparse.Namespace) -> None:
    session = InferenceSession(arguments.model, device="cpu", constants=_options.read_constants(arguments))
    metadata = session.get_modelmeta()
    facts = {"format": metadata.format, "producer": metadata.producer_name, "description": metadata.description}
    print_table((f"{name}:", value) for name, value in [*facts.items(), *metadata.custom_metadata_map.items()] if value)
    sections = {
        "inputs": session.get_inputs(),
        "inputs with a default": session.get_overridable_initializers(),
        "outputs": session.get_outputs(),
    }
    for title, tensors in sections.items():
        if tensors:
            print(f"{title}:")
            print_table(((item.name, item.dtype, format_shape(item.shape)) for item in tensors), indent="  ")
    counts = sorted(metadata.operator_counts.items(), key=lambda item: -item[1])
    print("operators:", printable(", ".join(f"{name} {count}" for name, count in counts)))
    print("likely state:", printable(_describe_state(arguments, session)))
