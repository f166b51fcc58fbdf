"""Copies the bundled libraries so that they ask for LLVM's runtime as those of a QAIRT SDK do.

python plain_libcxx.py FROM TO
"""

import re
import sys
from pathlib import Path

source, target = map(Path, sys.argv[1:])
target.mkdir(parents=True)
for name in "libQnnHtp.so", "libQnnSystem.so":
    renamed, count = re.subn(
        rb"(libc\+\+|libc\+\+abi|libunwind)-[0-9a-f]{8}\.so\.1\.0",
        lambda found: (found[1] + b".so.1").ljust(len(found[0]), b"\0"),
        (source / name).read_bytes(),
    )
    assert count >= 3
    (target / name).write_bytes(renamed)
