"""How much disk and memory there is."""

import os
from pathlib import Path


def nearest_existing(path: Path) -> Path:
    return next(own for own in (path, *path.absolute().parents) if own.exists())


def free_bytes(path: Path) -> int:
    """On the disk that holds the path, or would hold it."""
    disk = os.statvfs(nearest_existing(path))
    return disk.f_bavail * disk.f_frsize


def available_memory() -> int:
    return _figure("/proc/meminfo", "MemAvailable")


def resident_bytes(kind: str) -> int:
    return _figure("/proc/self/status", kind)


def _figure(path: str, name: str) -> int:
    return 1024 * int(Path(path).read_text().partition(f"{name}:")[2].split()[0])
