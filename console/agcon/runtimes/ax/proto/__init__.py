"""The `.proto` files, and the descriptors that running this package makes of them."""

import hashlib
from pathlib import Path

FOLDER = Path(__file__).parent
DESCRIPTORS = FOLDER / "descriptors.binpb"
CHECKSUMS = FOLDER / "descriptors.sha256"


def sources() -> list[Path]:
    return sorted(FOLDER.glob("*.proto"))


def checksums() -> str:
    """As `sha256sum` prints them. They differ from the recorded ones once any file is edited."""
    files = [*sources(), DESCRIPTORS]
    return "".join(f"{hashlib.sha256(one.read_bytes()).hexdigest()}  {one.name}\n" for one in files)
