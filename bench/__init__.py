"""Benchmarks beside other engines: `python -m bench.suite` and `python -m bench.models`."""
