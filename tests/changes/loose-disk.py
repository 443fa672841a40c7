"""loose-disk.py STORE MOUNTPOINT

Shows the folder STORE as APFS would: a name keeps the spelling that it was made with, and opens by any spelling that
differs only in case or Unicode form.
"""

import os
import sys
import unicodedata

from fusepy import FUSE, Operations

STORE, MOUNTPOINT = sys.argv[1:]


def key(name):
    return unicodedata.normalize("NFD", name).casefold()


def stored(path):
    if os.path.lexists(STORE + path):
        return STORE + path
    folder, name = os.path.split(path)
    folder = stored(folder)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return os.path.join(folder, next((other for other in names if key(other) == key(name)), name))


def by_path(function):
    return lambda self, path, *rest: function(stored(path), *rest)


class LooseDisk(Operations):
    use_ns = True
    chmod, mkdir, open, readlink = map(by_path, [os.chmod, os.mkdir, os.open, os.readlink])
    rmdir, unlink = map(by_path, [os.rmdir, os.unlink])

    def getattr(self, path, handle=None):
        stat = os.lstat(stored(path)) if handle is None else os.fstat(handle)
        plain = {f"st_{name}": getattr(stat, f"st_{name}") for name in "mode ino nlink uid gid size".split()}
        return plain | {f"st_{name}time": getattr(stat, f"st_{name}time_ns") for name in "amc"}

    def statfs(self, path):
        stat = os.statvfs(STORE)
        return {f"f_{name}": getattr(stat, f"f_{name}") for name in "bsize frsize blocks bfree bavail namemax".split()}

    def readdir(self, path, handle):
        return [".", "..", *os.listdir(stored(path))]

    def create(self, path, mode):
        return os.open(stored(path), os.O_CREAT | os.O_RDWR, mode)

    def read(self, path, length, offset, handle):
        return os.pread(handle, length, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def truncate(self, path, length, handle=None):
        os.truncate(stored(path), length)

    def release(self, path, handle):
        os.close(handle)

    def rename(self, old, new):
        source, target = stored(old), stored(new)
        os.rename(source, os.path.join(os.path.dirname(target), os.path.basename(new)) if source == target else target)

    def link(self, new, old):
        os.link(stored(old), stored(new))

    def symlink(self, path, target):
        os.symlink(target, stored(path))

    def utimens(self, path, times):
        os.utime(stored(path), ns=times, follow_symlinks=False)

    def init(self, path):
        print("mounted", flush=True)


# The kernel must cache nothing, since it takes each spelling for a file of its own.
FUSE(LooseDisk(), MOUNTPOINT, foreground=True, nothreads=True, use_ino=True, entry_timeout=0, attr_timeout=0)
