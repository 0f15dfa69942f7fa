"""Lets PoCL share a process with lavapipe, which is built on another version of LLVM.

Both versions export "unique" symbols, which the dynamic linker merges across the whole process whatever their version.
The second driver to load then runs on the first one's tables and crashes. This makes them ordinary weak symbols in
the given libraries.
"""

import io
import shutil
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

INFO_OFFSET = 4  # Of st_info in a 64-bit symbol. Its high four bits are the binding.
UNIQUE = 10
WEAK = 2


def weaken_unique_symbols(library: Path) -> None:
    contents = bytearray(library.read_bytes())
    table = next(ELFFile(io.BytesIO(contents)).iter_sections("SHT_DYNSYM"))
    start = table["sh_offset"]
    for info in range(start + INFO_OFFSET, start + table["sh_size"], table["sh_entsize"]):
        if contents[info] >> 4 == UNIQUE:
            contents[info] = WEAK << 4 | contents[info] & 0xF
    # A new file, because the old one is a hard link into conda's package cache.
    replacement = library.with_name(library.name + ".new")
    replacement.write_bytes(contents)
    shutil.copymode(library, replacement)
    replacement.replace(library)


if __name__ == "__main__":
    for path in {Path(name).resolve() for name in sys.argv[1:]}:
        weaken_unique_symbols(path)
