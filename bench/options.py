"""The options that the benchmarks of shapes, models and streams take."""

import argparse
from pathlib import Path


def common_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", nargs="+", default=["cpu"], help="cpu, vulkan, opencl, auto or ids (default: cpu)")
    parser.add_argument("--precision", nargs="+", default=["fp32"], choices=["fp32", "fp16"])
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the names that match")
    parser.add_argument("--threads", type=int, default=1, help="CPU threads, for the peers too (default: 1)")
    parser.add_argument("--tune", action="store_true", help="time the candidate kernels first")
    parser.add_argument("--no-peer", action="store_true", help="time Recurra alone")
    parser.add_argument("--converted", action="store_true", help="add MNN and ncnn to the CPU's table")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    return parser
