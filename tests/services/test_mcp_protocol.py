"""The server, a line at a time."""

import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from workplace import FOLDER, Conversation, command_json

VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def request(method: str, number: object = 1, **params: object) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def call(tool: str, number: object = 1, token: object = None, **arguments: object) -> dict[str, object]:
    return request("tools/call", number, name=tool, arguments=arguments, _meta=META | {"progressToken": token})


class Protocol(unittest.TestCase):
    def start(self, *flags: str) -> Conversation:
        server = Conversation("mcp", "--jobs", "1", *flags)
        self.addCleanup(server.close)
        return server

    def wait_until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + 300
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)

    def start_a_search_that_waits(self, message: dict[str, object]) -> Conversation:
        """Returns once it has asked a model that never answers."""
        mailbox = Path(tempfile.mkdtemp(dir=FOLDER))
        server = self.start("--model", f"mailbox/{mailbox}")
        server.send(message)
        self.wait_until(lambda: any(path.is_file() for path in mailbox.rglob("*")))
        return server

    def newest_run_is_saved(self) -> bool:
        return bool(command_json("runs")["runs"][0]["status"] == "interrupted")

    def test_the_stateless_generation(self) -> None:
        server = self.start()
        for method in ("server/discover", "tools/list"):
            result = server.ask(request(method, _meta=META))["result"]
            self.assertEqual((result["resultType"], result["cacheScope"]), ("complete", "public"))
            self.assertEqual(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "warpsmith")
        error = server.ask(request("tools/list", _meta=META | {VERSION: "2031-01-01"}))["error"]
        self.assertEqual(
            (error["code"], error["data"]), (-32022, {"supported": ["2026-07-28"], "requested": "2031-01-01"})
        )

    def test_the_handshake_and_its_batches(self) -> None:
        server = self.start()
        for asked, agreed in (("2031-01-01", "2025-11-25"), ("2024-11-05",) * 2, ("2025-03-26",) * 2):
            self.assertEqual(
                server.ask(request("initialize", protocolVersion=asked))["result"]["protocolVersion"], agreed
            )
        notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        server.send([notice])
        answers = server.ask([request("tools/call", "a", name="lessons"), notice, request("ping", 0)])
        results = {answer["id"]: answer["result"] for answer in answers}
        self.assertEqual((len(results), results[0]), (2, {}))
        self.assertEqual(list(results["a"]), ["content", "structuredContent", "isError"])

    def test_a_bad_line_gets_its_code_and_the_server_goes_on(self) -> None:
        server = self.start()
        faults: list[tuple[object, int]] = [
            (b"{", -32700),
            (b'"\xff"', -32700),
            (b"[" * 100_000 + b"]" * 100_000, -32700),
            (b"0" * (17 << 20), -32700),
            (7, -32600),
            ([request("ping")], -32600),
            (request("ping", None), -32600),
            (request("resources/list", _meta=META), -32601),
            (request("tools/list"), -32602),
            (request("tools/list", _meta={VERSION: "2026-07-28"}), -32602),
            (request("tools/call", name="verify", arguments=[], _meta=META), -32602),
            (call("nothing"), -32602),
        ]
        self.assertEqual([server.ask(line)["error"]["code"] for line, _ in faults], [code for _, code in faults])
        server.send(b" \r")
        self.assertEqual(server.ask(b'\xef\xbb\xbf{"jsonrpc": "2.0", "id": 5, "method": "ping"}\r')["id"], 5)

    def test_bad_arguments_are_the_tools_errors(self) -> None:
        server = self.start()
        for message, words in (
            (call("verify"), "needs `task`"),
            (call("verify", task=".", canddate="a.cu"), "did you mean `candidate`"),
            (call("verify", task=".", seed=-1), "whole number"),
            (call("verify", task="a\0b"), "must be text"),
            (call("verify", task="--run-python"), "--run-python"),
            (call("optimize", task=".", model="command/true"), "takes no `model`"),
            (call("job_status", job="job-9"), "no job `job-9`"),
        ):
            result = server.ask(message)["result"]
            self.assertTrue(result["isError"])
            self.assertIn(words, result["structuredContent"]["error"]["message"])

    def test_a_call_under_way_is_answered_when_the_input_ends(self) -> None:
        server = self.start()
        server.send(call("lessons", 3, query="wgmma"))
        self.assertEqual([answer["id"] for answer in server.close()], [3])
        self.assertEqual(server.process.returncode, 0)

    def test_a_cancelled_job_gives_its_best_so_far(self) -> None:
        server = self.start_a_search_that_waits(call("optimize", task=".", max_tunings=0, wait_seconds=0))
        job = server.receive()["result"]["structuredContent"]["job"]
        status = server.ask(call("job_status", job=job, wait_seconds=0.2))["result"]["structuredContent"]
        self.assertEqual(status["status"], "running")
        self.assertIn("baseline", "".join(status["progress"]))
        result = server.ask(call("job_cancel", job=job))["result"]["structuredContent"]
        self.assertEqual((result["stopped_by"], result["speedup"]), ("interrupted", 1))

    def test_a_cancelled_call_stops_its_work_and_gets_no_answer(self) -> None:
        server = self.start_a_search_that_waits(call("optimize", 8, "t", task=".", max_tunings=0, wait_seconds=3600))
        first = server.receive()["params"]
        self.assertEqual((first["progressToken"], first["progress"]), ("t", 1))
        for number in ("unknown", 8):
            server.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}})
        self.wait_until(self.newest_run_is_saved)
        self.assertEqual([message for message in server.close() if "id" in message], [])

    def test_a_job_ends_with_a_server_that_is_killed(self) -> None:
        server = self.start_a_search_that_waits(call("optimize", task=".", max_tunings=0, wait_seconds=0))
        server.process.kill()
        self.wait_until(self.newest_run_is_saved)
