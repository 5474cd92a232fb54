"""Reading and writing the user's files, and the user's cache folder."""

from __future__ import annotations

import os
from pathlib import Path

from minicc.errors import InputError, Loc


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}", Loc(os.fspath(path))) from None


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file. Bytes that are not UTF-8 survive as surrogates."""
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}", Loc(os.fspath(path))) from None


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file whole or not at all."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # a device such as /dev/null must not be replaced
            return
        target = target.resolve()
        partial = target.with_name(f".minicc-{os.urandom(6).hex()}")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", Loc(os.fspath(path))) from None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_bytes(path, text.encode(errors="surrogateescape"))


def cache_folder() -> Path:
    """Where minicc keeps what it can compute again. It may not exist yet."""
    if chosen := os.environ.get("MINICC_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("minicc")
