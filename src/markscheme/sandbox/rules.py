"""What a confined program may do: Landlock's rules for files, and seccomp's for system calls.

Both are allow lists. They are built in the user's process, so that the parent need not import the
libraries that build them.
"""

from __future__ import annotations

import errno
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from socket import AF_UNIX, SOCK_SEQPACKET, SOCK_STREAM
from tempfile import TemporaryFile
from typing import Any

from landlockpy import AccessFS, Ruleset, Scope, abi_version

from markscheme.sandbox.parent import NOTIF_RECV, NOTIF_SEND

_LIBRARIES = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /dev/urandom
    /usr/share/zoneinfo /etc/mime.types"""

_SCOPES_SIGNALS = 6
"""The version of Landlock from which a program may signal its own processes and no others."""

_ALWAYS_ALLOWED = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir umask unlink unlinkat rmdir rename renameat ftruncate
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
_CLONE_NAMESPACES, _RENAME_NOREPLACE = 0x7E020000, 1
_BY_ARGUMENT = {
    "fcntl": (1, (*_F_GETFD_TO_SETFL, _F_DUPFD_CLOEXEC)),  # F_SETOWN would send signals
    "ioctl": (1, (_TCGETS, _FIONREAD, _FIONBIO, _FIONCLEX, _FIOCLEX, NOTIF_RECV, NOTIF_SEND)),
    "madvise": (2, (*_MADV_UP_TO_DONTNEED, _MADV_FREE)),
    "prlimit64": (0, (0,)),  # its own limits
    "renameat2": (4, (0, _RENAME_NOREPLACE)),  # a whiteout would be a file that is not counted
}
"""Calls that are allowed only with one of these values as the argument in that position."""
_COUNTED = {"fork": "processes", "vfork": "processes", "mkdir": "files", "mkdirat": "files"}
"""Calls that the parent counts, since the kernel's own limits on them do not hold for root."""
_OPENS = {"open": 1, "openat": 2}
_MODE = os.O_ACCMODE | (os.O_TMPFILE & ~os.O_DIRECTORY)
_WAYS_TO_OPEN = (_MODE | os.O_TRUNC, os.O_RDONLY), (_MODE, os.O_WRONLY), (_MODE, os.O_RDWR)
"""Before its version 3, Landlock lets a file be emptied by opening it to read with O_TRUNC."""
_SIGNALS = ("kill", "tgkill")
_PARENT_ONLY = "setpgid prctl seccomp landlock_restrict_self memfd_create chmod fchmodat"


def packages() -> list[str]:
    """The folders that a program imports from. Editable installs, the user's code, are left out."""
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [*own, *site.getsitepackages()]


def described() -> str:
    """The isolation in words. Raises `OSError` or `RuntimeError` if either part is missing."""
    import pyseccomp  # noqa: F401

    return f"Landlock (version {abi_version()}) and seccomp"


def file_rules(folder: str, readable: Iterable[str]) -> Ruleset:
    rules = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", sys.executable, *packages()]
    python.append(f"{sys.prefix}/pyvenv.cfg")
    for path in map(Path, [*python, *_LIBRARIES.split(), *readable]):
        if path.exists():
            listing = AccessFS.READ_DIR if path.is_dir() else AccessFS.NONE
            rules.allow_path(path, AccessFS.READ_FILE | AccessFS.EXECUTE | listing)
    rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
    rules.allow_path(folder, rules.handled_fs)
    return rules


@cache
def call_rules() -> dict[str, Any]:
    """The compiled seccomp filters, and the numbers of the calls that the parent must know.

    Loading the whole allow list costs as much as a fork. So the parent loads it once, with the
    calls that only it needs, and each child adds a short filter that takes those away.
    """
    import pyseccomp as seccomp

    def number(name: str) -> int:
        return int(seccomp.resolve_syscall(seccomp.Arch.NATIVE, name))

    def masked(place: int, mask: int, value: int) -> Any:
        return seccomp.Arg(place, seccomp.MASKED_EQ, mask, value)

    def add(rules: Any, action: int, names: Iterable[str]) -> None:
        for name in names:
            if number(name) >= 0:  # not every architecture has every call
                rules.add_rule(action, name)

    # Libraries fall back on an older call when told that one does not exist.
    refuse, allow = seccomp.ERRNO(errno.ENOSYS), seccomp.ALLOW
    parent, child = seccomp.SyscallFilter(refuse), seccomp.SyscallFilter(allow)
    add(parent, allow, [*_ALWAYS_ALLOWED.split(), *_PARENT_ONLY.split(), *_SIGNALS, *_COUNTED])
    add(child, refuse, _PARENT_ONLY.split())
    add(child, seccomp.NOTIFY, [*_COUNTED, "clone"])
    if abi_version() < _SCOPES_SIGNALS:
        add(child, refuse, _SIGNALS)
    for name, (place, values) in _BY_ARGUMENT.items():
        for value in values:
            parent.add_rule(allow, name, masked(place, 0xFFFFFFFF, value))
    for kind in (SOCK_STREAM, SOCK_SEQPACKET):  # for asyncio; a datagram could go to any address
        parent.add_rule(allow, "socketpair", masked(0, 0xFF, AF_UNIX), masked(1, 0xF, kind))
    parent.add_rule(allow, "clone", masked(0, _CLONE_NAMESPACES, 0))
    for name, place in _OPENS.items():
        child.add_rule(seccomp.NOTIFY, name, masked(place, os.O_CREAT, os.O_CREAT))
        for mask, flags in _WAYS_TO_OPEN:
            parent.add_rule(allow, name, masked(place, mask, flags))
    counted = {**_COUNTED, **dict.fromkeys(_OPENS, "files"), "clone": "clones"}
    kinds = {str(number(name)): kind for name, kind in counted.items()}
    filters = {"parent": _compiled(parent), "child": _compiled(child)}
    return {**filters, "seccomp": number("seccomp"), "counted": kinds}


def _compiled(rules: Any) -> str:
    with TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read().hex()
