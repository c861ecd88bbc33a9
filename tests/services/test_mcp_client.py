"""The server, through the official client."""

import asyncio
import importlib
import json
import sys
import unittest
from pathlib import Path
from typing import Any

from workplace import ENVIRONMENT, FOLDER, KERNEL, PROGRAM, ROOT, command_json

CLIENT_FOLDER = ROOT / ".deps/mcp-client"


@unittest.skipUnless(CLIENT_FOLDER.is_dir(), "the official MCP client is not installed; scripts/test installs it")
class OfficialClient(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        asyncio.get_running_loop().set_debug(False)  # It would report every slow start of a process.

    def client(self, mode: str) -> Any:
        sys.path.insert(0, str(CLIENT_FOLDER))
        mcp = importlib.import_module("mcp")
        server = mcp.StdioServerParameters(command=PROGRAM, args=["mcp", "--jobs", "1"], env=ENVIRONMENT, cwd=FOLDER)
        return mcp.Client(server, mode=mode)

    async def result_of(self, client: Any, tool: str, **arguments: object) -> Any:
        result = await client.call_tool(tool, arguments)
        while result.structured_content.get("status") == "running":
            result = await client.call_tool("job_status", {"job": result.structured_content["job"]})
        self.assertEqual(json.loads(result.content[0].text), result.structured_content)
        self.assertEqual(result.is_error, "error" in result.structured_content)
        return result.structured_content

    async def test_each_generation_lists_the_tools_and_gets_the_commands_json(self) -> None:
        expected = command_json("kb", "search", "bank conflicts", "--limit", "8")
        self.assertIn("pad shared rows", [technique["name"] for technique in expected["techniques"]])
        for mode, version in (("legacy", "2025-11-25"), ("auto", "2026-07-28"), ("2026-07-28", "2026-07-28")):
            async with self.client(mode) as client:
                self.assertEqual(client.protocol_version, version)
                names = [tool.name for tool in (await client.list_tools()).tools]
                self.assertEqual(names[:6], ["init", "verify", "profile", "compare", "lessons", "optimize"])
                self.assertEqual(await self.result_of(client, "lessons", query="bank conflicts"), expected)
                self.assertEqual(
                    await self.result_of(client, "verify", task="absent"), command_json("verify", "absent")
                )

    async def test_an_agent_judges_and_improves_a_file(self) -> None:
        async with self.client("auto") as client:
            # In the same call. The wait is longer than usual only for a busy machine's sake.
            verdict = await client.call_tool("verify", {"task": str(FOLDER), "wait_seconds": 600})
            self.assertEqual(verdict.structured_content["verdict"], "correct")

            overrun = await self.result_of(client, "verify", task=".", candidate="-overrun.cu")
            self.assertEqual((overrun["verdict"], overrun["finding"]["line"]), ("memory_error", 4))

            profile = await self.result_of(client, "profile", task=".")
            self.assertEqual(profile, command_json("profile", ".", "--jobs", "1"))
            compared = await self.result_of(client, "compare", task=".", candidate="kernel.cu", set={"n": 64})
            self.assertEqual(compared["files"][0]["workloads"][0]["axes"], {"n": 64})

            lessons = await self.result_of(client, "lessons", task=".")
            self.assertIn("vector loads", [technique["name"] for technique in lessons["techniques"]])
            made = await self.result_of(client, "init", task="kernel.cu", output="made/task.toml", set={"n": 64})
            self.assertEqual((made["launcher"], Path(made["task"]).read_text()), ("twice", made["definition"]))
            refusal = await self.result_of(client, "init", task="kernel.cu")
            self.assertIn("task.toml exists", refusal["error"]["message"])

            job = (
                await client.call_tool("optimize", {"task": ".", "max_tunings": 0, "wait_seconds": 0})
            ).structured_content
            result = await self.result_of(client, "job_status", job=job["job"])
            self.assertEqual(Path(result["output"]).read_text(), KERNEL)
            self.assertEqual(await self.result_of(client, "job_cancel", job=job["job"]), result)
