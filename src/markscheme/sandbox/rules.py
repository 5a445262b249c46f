"""What a confined program may do: Landlock's rules for files, and seccomp's for system calls.

Both list what is allowed. They are built here, so that the warm parent need not load the libraries.
"""

from __future__ import annotations

import errno
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from socket import AF_UNIX, SOCK_SEQPACKET, SOCK_STREAM
from tempfile import TemporaryFile
from typing import Any

from landlockpy import AccessFS, Ruleset, Scope, abi_version

_LIBRARIES = "/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /dev/urandom"

_SCOPES_SIGNALS = 6
"""The version of Landlock from which a program may signal its own processes and no others."""

_FREE = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir umask unlink unlinkat rmdir rename renameat renameat2 ftruncate
    fsync fdatasync sendfile mmap munmap mremap mprotect brk membarrier
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall pause alarm setitimer getitimer nanosleep clock_nanosleep
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit setrlimit getrandom
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    sendto recvfrom sendmsg recvmsg shutdown getsockname getsockopt
    getpid getppid gettid getpgrp getuid geteuid getgid getegid uname sysinfo
    execve wait4 waitid exit exit_group
"""
_F_GETFD_TO_SETFL, _F_DUPFD_CLOEXEC = range(5), 1030
_TCGETS, _FIONREAD, _FIONBIO, _FIONCLEX, _FIOCLEX = 0x5401, 0x541B, 0x5421, 0x5450, 0x5451
_MADV_UP_TO_DONTNEED, _MADV_FREE = range(5), 8
_CLONE_NAMESPACES = 0x7E020000
_BY_ARGUMENT = {
    "fcntl": (1, (*_F_GETFD_TO_SETFL, _F_DUPFD_CLOEXEC)),  # F_SETOWN would send signals
    "ioctl": (1, (_TCGETS, _FIONREAD, _FIONBIO, _FIONCLEX, _FIOCLEX)),
    "madvise": (2, (*_MADV_UP_TO_DONTNEED, _MADV_FREE)),
    "prlimit64": (0, (0,)),  # its own limits
}
_COUNTED = {"fork": "processes", "vfork": "processes", "mkdir": "files", "mkdirat": "files"}
"""Calls that the parent is asked about, as no limit of the kernel's holds for root."""
_OPENS = {"open": 1, "openat": 2}


def packages() -> list[str]:
    """Where a program finds its imports. An editable install is the user's own code, and is not."""
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [*own, *site.getsitepackages()]


def described() -> str:
    """Raises `OSError` or `RuntimeError` if either mechanism is missing."""
    import pyseccomp  # noqa: F401

    return f"Landlock (version {abi_version()}) and seccomp"


def file_rules(folder: str, readable: Iterable[str]) -> Ruleset:
    rules = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", sys.executable, *packages()]
    for path in map(Path, [*python, *_LIBRARIES.split(), *readable]):
        if path.exists():
            listing = AccessFS.READ_DIR if path.is_dir() else AccessFS.NONE
            rules.allow_path(path, AccessFS.READ_FILE | AccessFS.EXECUTE | listing)
    rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
    rules.allow_path(folder, rules.handled_fs)
    return rules


@cache
def call_rules() -> dict[str, Any]:
    """The compiled filter, and the numbers of the calls that the parent must know."""
    import pyseccomp as seccomp

    def number(name: str) -> int:
        return int(seccomp.resolve_syscall(seccomp.Arch.NATIVE, name))

    def masked(place: int, mask: int, value: int) -> Any:
        return seccomp.Arg(place, seccomp.MASKED_EQ, mask, value)

    # Libraries fall back on an older call when told that one does not exist.
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    own_signals = ["kill", "tgkill"] if abi_version() >= _SCOPES_SIGNALS else []
    for name in [*_FREE.split(), *own_signals]:
        if number(name) >= 0:
            rules.add_rule(seccomp.ALLOW, name)
    for name, (place, values) in _BY_ARGUMENT.items():
        for value in values:
            rules.add_rule(seccomp.ALLOW, name, masked(place, 0xFFFFFFFF, value))
    for kind in (SOCK_STREAM, SOCK_SEQPACKET):  # for asyncio; a datagram could go to any address
        rules.add_rule(seccomp.ALLOW, "socketpair", masked(0, 0xFF, AF_UNIX), masked(1, 0xF, kind))
    rules.add_rule(seccomp.NOTIFY, "clone", masked(0, _CLONE_NAMESPACES, 0))
    for name in _COUNTED:
        rules.add_rule(seccomp.NOTIFY, name)
    for (name, place), (mask, flags) in product(_OPENS.items(), _ways_to_open()):
        action = seccomp.NOTIFY if flags & os.O_CREAT else seccomp.ALLOW
        rules.add_rule(action, name, masked(place, mask, flags))
    with TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        program = file.read().hex()
    counted = {**_COUNTED, **dict.fromkeys(_OPENS, "files"), "clone": "clones"}
    kinds = {str(number(name)): kind for name, kind in counted.items()}
    return {"program": program, "seccomp": number("seccomp"), "counted": kinds}


def _ways_to_open() -> Iterator[tuple[int, int]]:
    """Before its version 3, Landlock lets a file be emptied by opening it to read with O_TRUNC."""
    mask = os.O_ACCMODE | os.O_CREAT | (os.O_TMPFILE & ~os.O_DIRECTORY)
    for create in (0, os.O_CREAT):
        yield mask | os.O_TRUNC, os.O_RDONLY | create
        yield mask, os.O_WRONLY | create
        yield mask, os.O_RDWR | create
