"""Running programs under `warpwise run`."""

import json

from harness import BUILD, warpwise

SCENARIO = BUILD / "tests" / "scenario"


def run(folder, *command, options=(), status=0, **keywords):
    """Returns the finished process and the run's JSON, which is also in folder/run.json."""
    path = folder / "run.json"
    result = warpwise("run", "--json", path, *options, "--", *command, status=status, **keywords)
    return result, json.loads(path.read_text())
