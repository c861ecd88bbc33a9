"""Answers warpsmith's requests until it closes the connection.

A message is a JSON object after its length in 8 bytes, and then the byte strings whose sizes its `blobs` lists.
"""

import importlib
import json
import os
import select
import socket
import struct
import sys
import threading
import traceback
import warnings
from typing import Any

from .errors import InputError

Message = dict[str, Any]
Reply = tuple[Message, list[memoryview]]

_LENGTH = struct.Struct("<Q")

# Each module has `answer`, and is imported when first needed: most of them take no torch, which is slow to import.
_MODULES = {"version": ".version", "reference": ".oracle.requests", "import": ".imports", "export": ".exports.requests"}


def path_in(field: str | list[int]) -> str:
    """A path that is not UTF-8 comes as its bytes."""
    return field if isinstance(field, str) else os.fsdecode(bytes(field))


def _receive(connection: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        count = connection.recv_into(rest)
        if count == 0:
            raise EOFError
        rest = rest[count:]
    return data


def _answer(request: Message, blobs: list[bytearray]) -> Reply:
    try:
        reply: Reply = importlib.import_module(_MODULES[request["to"]], __package__).answer(request, blobs)
    except InputError as error:
        return {"error": str(error), "line": error.line, "fault": "input"}, []
    except ImportError as error:
        message = (
            f"{sys.executable} has no working PyTorch ({error})\n"
            "help: activate an environment that has it, or set WARPSMITH_PYTHON to such a Python"
        )
        return {"error": message, "line": 0, "fault": "environment"}, []
    except Exception:
        return {"error": "the PyTorch bridge failed:\n" + traceback.format_exc(), "line": 0, "fault": "environment"}, []
    return reply


def _exchange(connection: socket.socket) -> None:
    (length,) = _LENGTH.unpack(_receive(connection, _LENGTH.size))
    request = json.loads(_receive(connection, length))
    reply, blobs = _answer(request, [_receive(connection, size) for size in request["blobs"]])
    # A path or a message may hold bytes that are not UTF-8.
    text = json.dumps(reply | {"blobs": [blob.nbytes for blob in blobs]}, ensure_ascii=False).encode(errors="replace")
    connection.sendall(_LENGTH.pack(len(text)) + text)
    for blob in blobs:
        connection.sendall(blob)


def _end_with(descriptor: int) -> None:
    """A reference that loops would otherwise outlive a warpsmith that was killed."""
    watch = select.poll()
    watch.register(descriptor, select.POLLHUP)
    watch.poll()
    os._exit(0)


def serve(descriptor: int) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("warpsmith needs Python 3.10 or later")
    warnings.simplefilter("ignore")
    threading.Thread(target=_end_with, args=(descriptor,), daemon=True).start()
    with socket.socket(fileno=descriptor) as connection:
        connection.setblocking(True)
        connection.set_inheritable(False)
        try:
            while True:
                _exchange(connection)
        except (EOFError, ConnectionError):
            return
