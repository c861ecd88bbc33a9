"""Plays one episode of `warpsmith env`, and prints each step's reward.

    python3 examples/rollout.py tasks/softmax

The policy here only halves a constant. A trainer would give `observation["messages"]` to its model, and step with
`reply=`. docs/training.md describes the lines.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from typing import Any

Answer = dict[str, Any]


class Environment:
    """One `warpsmith env` process. Start several for rollouts in parallel."""

    def __init__(self, program: str) -> None:
        self._process = subprocess.Popen(
            [program, "env"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def reset(self, task: str, seed: int = 1, max_steps: int = 8) -> Answer:
        return self._ask({"op": "reset", "task": task, "seed": seed, "max_steps": max_steps})

    def step(self, *, source: str | None = None, reply: str | None = None) -> Answer:
        return self._ask({"op": "step", "source": source, "reply": reply})

    def close(self) -> None:
        self._process.communicate()

    def _ask(self, request: dict[str, object]) -> Answer:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError("warpsmith has ended")
        answer: Answer = json.loads(line)
        if "error" in answer:
            raise RuntimeError(answer["error"]["message"])
        return answer


def halve_a_constant(source: str) -> str:
    return re.sub(r"(constexpr int \w+ = )(\d+)", lambda found: f"{found[1]}{int(found[2]) // 2}", source, count=1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plays one episode of `warpsmith env`.")
    parser.add_argument("task")
    parser.add_argument("--steps", type=int, default=3)
    built = Path(__file__).resolve().parents[1] / "build/warpsmith"
    parser.add_argument("--program", default=str(built) if built.exists() else "warpsmith")
    arguments = parser.parse_args()

    environment = Environment(arguments.program)
    try:
        answer = environment.reset(arguments.task, max_steps=arguments.steps)
        while not (answer.get("terminated") or answer.get("truncated")):
            answer = environment.step(source=halve_a_constant(answer["observation"]["source"]))
            info = answer["info"]
            print(
                f"{info['verdict']}: reward {answer['reward']:.3f}, best {info['best_speedup']:.2f} ({info['basis']})"
            )
    finally:
        environment.close()


if __name__ == "__main__":
    main()
