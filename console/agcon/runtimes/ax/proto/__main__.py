"""Compile the `.proto` files. Arguments name a compiler other than the `protoc` on PATH."""

import subprocess
import sys

from agcon.runtimes.ax.proto import CHECKSUMS, DESCRIPTORS, FOLDER, checksums, sources

if __name__ == "__main__":
    compiler = sys.argv[1:] or ["protoc"]
    flags = [f"--proto_path={FOLDER}", f"--descriptor_set_out={DESCRIPTORS}"]
    subprocess.run([*compiler, *flags, *sources()], check=True)
    CHECKSUMS.write_text(checksums(), encoding="ascii")
