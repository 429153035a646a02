"""The system calls that take a fork into a running sandbox. They need Linux 5.8 or later."""

import ctypes
import os
from pathlib import Path

# From Linux's headers. The flags are for the seven namespaces of bubblewrap's --unshare-all.
_SYS_PIDFD_OPEN, _CLONE_NEW_FLAGS = 434, 0x7E020000
_PR_SET_NO_NEW_PRIVS, _CAPABILITY_VERSION_3 = 38, 0x20080522


def join(holder: int) -> None:
    """For a new fork. It returns in a further one, with the sandbox and pipes of `holder`."""
    libc, home = ctypes.CDLL(None), Path.cwd()
    os.dup2(os.open(f"/proc/{holder}/fd/0", os.O_RDONLY), 0)
    os.dup2(os.open(f"/proc/{holder}/fd/1", os.O_WRONLY), 1)
    if (
        libc.setns(libc.syscall(_SYS_PIDFD_OPEN, holder, 0), _CLONE_NEW_FLAGS)
        or libc.prctl(*map(ctypes.c_ulong, [_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0]))
        or libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3), (ctypes.c_uint32 * 6)())
    ):
        raise OSError("The sandbox could not be entered.")
    os.closerange(3, 1024)  # any file that stayed open would be a way out
    home.mkdir(parents=True)  # libraries remember this path
    os.chdir(home)
    if os.fork():  # only children are in the new namespace of processes
        os.wait()
        os._exit(0)
    if os.fork():  # the sandbox adopts an orphan, and so the marker finds it there
        os._exit(0)
    os.setsid()  # or a signal to its own group would reach the server
