"""Model builders and independent references for the tests and benchmarks."""
