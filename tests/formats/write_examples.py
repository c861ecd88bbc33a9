"""Has the program write its files into a folder of examples, once for each release that changes a format.

    python3 tests/formats/write_examples.py build/warpsmith tests/formats/v2

The folder must hold `project/`, as v1 does. The model is a script on loopback. The examples of a released version
are never written again. Only the scratch folder's path is changed afterwards, so that they open anywhere.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PRICE = 'format = 1\nprices."compatible/scripted" = { input = 1, output = 5 }\n'
USAGE = {"prompt_tokens": 1000, "completion_tokens": 200}
PLAN = "Technique: more blocks\nGain: 3\nLaunch enough blocks to fill the device."


class Session:
    """The program in a scratch folder, with a model that gives `replies` in turn and then presses Ctrl-C."""

    def __init__(self, program: Path, work: Path) -> None:
        self.program = program
        self.work = work
        self.replies: list[str] = []
        self.pid = 0
        session = self

        class Model(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                self.rfile.read(int(self.headers["Content-Length"]))
                if not session.replies:
                    os.kill(session.pid, signal.SIGINT)
                    self.rfile.read()
                    return
                body = json.dumps({"choices": [{"message": {"content": session.replies.pop(0)}}], "usage": USAGE})
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body.encode())

        server = HTTPServer(("127.0.0.1", 0), Model)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.model = f"--model compatible/scripted --base-url http://127.0.0.1:{server.server_port}/v1"

    def run(self, arguments: str, status: int = 0) -> str:
        environment = {"PATH": os.environ["PATH"], "WARPSMITH_HOME": str(self.work)}
        command = ["warpsmith", *arguments.split(), "--device", "emulator", "--jobs", "1", "--json"]
        with subprocess.Popen(
            command, executable=self.program, cwd=self.work / "project", env=environment, stdout=subprocess.PIPE
        ) as process:
            self.pid = process.pid
            output = process.communicate()[0].decode()
        if process.returncode != status:
            sys.exit(f"`{arguments}` gave {process.returncode}: {output}")
        return output


def make_files(session: Session) -> None:
    work = session.work
    baseline = (work / "project/scale/kernel.cu").read_text()
    fast = baseline.replace("BLOCKS = 2", "BLOCKS = 256")
    wrong = fast.replace("i < n;", "i < n - n / 100;")
    search = f"optimize scale {session.model} --max-tunings 0"

    session.replies = [PLAN, f"```cuda\n{wrong}```", f"```cuda\n{fast}```", "Fill the device first."]
    (work / "printed.json").write_text(session.run(f"{search} --max-candidates 2 --record ../recording.json"))
    session.replies = [PLAN]
    session.run(f"{search} --max-candidates 1 --max-cost 1 --seed 3 --fresh --hint Hurry.", status=130)
    session.run("campaign run night.toml")
    session.run("kb export ../export.json")
    session.run("score . --save ../scores.json")
    (work / "project/wrong.cu").write_text(wrong)
    shutil.copy(json.loads(session.run("verify scale wrong.cu", status=1))["finding"]["replay"], work / "case.json")


def copy_database(source: Path, target: Path, old: str, new: str) -> None:
    with closing(sqlite3.connect(source)) as database:
        for table, column in database.execute(
            "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c"
            " WHERE m.type = 'table' AND c.type = 'TEXT'"
        ).fetchall():
            database.execute(
                f"UPDATE {table} SET {column} = replace({column}, :old, :new) WHERE instr({column}, :old)",
                {"old": old, "new": new},
            )
        database.commit()
        database.execute("VACUUM")
    shutil.copy(source, target)


def main() -> None:
    program, examples = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch).resolve()
        shutil.copytree(examples / "project", work / "project")
        (work / "config/configs").mkdir(parents=True)
        (work / "config/configs/models.toml").write_text(PRICE)
        make_files(Session(program, work))

        shutil.rmtree(examples / "data", ignore_errors=True)
        for file in [*work.glob("*.json"), *work.glob("data/campaigns/*/*.json"), *work.glob("data/failures-*/*/*")]:
            target = examples / file.relative_to(work)
            target.parent.mkdir(parents=True, exist_ok=True)
            # A saved case names its files by whole paths, under which it unpacks them.
            target.write_text(file.read_text().replace(str(work), "" if file.name == "case.json" else ".."))
        copy_database(work / "data/knowledge.sqlite", examples / "data/knowledge.sqlite", str(work), "..")


if __name__ == "__main__":
    main()
