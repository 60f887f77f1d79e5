"""`python bound.py COMMAND...` runs a command that permission bits bind, even as root."""

import ctypes
import os
import sys

CAPABILITY_VERSION, CAP_DAC_OVERRIDE, PR_SET_NO_NEW_PRIVS = 0x20080522, 1, 38

if __name__ == "__main__":
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    for one in range(3):  # The effective, permitted and inheritable sets.
        sets[one] &= ~(1 << CAP_DAC_OVERRIDE)
    assert libc.capset(header, sets) == 0
    # Or root would get it back with the next program.
    assert libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    os.execv(sys.argv[1], sys.argv[1:])
