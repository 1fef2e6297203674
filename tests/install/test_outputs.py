"""A result is written whole or not at all, even if the disk fills or the command is killed."""

import json
import resource
import signal
import subprocess

import pytest
from harness import SOURCE, WARPWISE, warpwise
from runs import SCENARIO, run


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    run(folder, SCENARIO, "tiny", 1)
    (folder / "a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n500 1 1\n1 1 2\n")
    (folder / "chain.txt").write_text("2 " * 100)
    (folder / "a.fa").write_text(">a\n" + "GC" * 200)
    return folder


def limit_files(size, is_killed=False):
    """Past the limit, a write fails as on a full disk; or the signal kills the writer."""

    def apply():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    return apply


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize(
    "arguments",
    [
        ["gpus", "--json"],
        ["report", "run.json", "--html"],
        ["spmv", "a.mtx", "--device", "cpu", "-o"],
        ["chain", "chain.txt", "--device", "cpu", "--json"],
        ["fold", "a.fa", "--device", "cpu", "--json"],
    ],
)
def test_a_write_that_stops_halfway_leaves_the_old_file(inputs, tmp_path, arguments, is_killed):
    output = tmp_path / "result"
    output.write_text("old")
    result = subprocess.run(
        [WARPWISE, *arguments, output],
        cwd=inputs,
        capture_output=True,
        preexec_fn=limit_files(200, is_killed),
    )
    assert result.returncode == (-signal.SIGXFSZ if is_killed else 2), result.stderr
    assert is_killed or b"result: File too large" in result.stderr
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"


def test_a_run_that_lost_records_is_no_success(tmp_path):
    """It seems to have had fewer launches, and so to be faster than its baseline."""
    command, full = [SCENARIO, "tiny", 20_000], limit_files(600_000)
    run(tmp_path, *command)
    options = ["--baseline", tmp_path / "run.json", "--json", "-"]
    result = warpwise("run", *options, *command, status=1, preexec_fn=full)
    assert "records were lost" in result.stderr
    assert json.loads(result.stdout)["baseline"]["passed"] is False

    sweep = ["sweep", "--estimate", "--", *command]
    assert "incomplete" in warpwise(*sweep, status=1, cwd=tmp_path, preexec_fn=full).stdout
    assert " ok" in warpwise(*sweep, cwd=tmp_path).stdout
    result = warpwise("tune", "--", *command, status=2, preexec_fn=full)
    assert "results were lost" in result.stderr


def test_cc_leaves_no_object_without_its_bitcode(tmp_path):
    command = ["cc", "-O2", "-c", SOURCE / "examples/advise/heat.c"]
    warpwise(*command, cwd=tmp_path)
    almost = limit_files((tmp_path / "heat.o").stat().st_size - 1000)
    warpwise(*command, cwd=tmp_path, status=2, preexec_fn=almost)
    assert list(tmp_path.iterdir()) == []


def test_a_descriptor_is_written_and_not_replaced(tmp_path):
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "a") as log:
        subprocess.run([WARPWISE, "gpus", "--json", "/dev/stderr", "t4"], stderr=log, check=True)
        name = f"/dev/fd/{log.fileno()}"
        warpwise("gpus", "--json", name, "h100", pass_fds=[log.fileno()])
    text = (tmp_path / "log").read_text()
    assert text.startswith("before\n") and '"t4"' in text and '"h100"' in text


def test_the_longest_name_can_be_written(tmp_path):
    warpwise("gpus", "--json", tmp_path / ("n" * 255))
    assert [len(path.name) for path in tmp_path.iterdir()] == [255]
