"""A result is written whole or not at all, even if the disk fills or the command is killed."""

import resource
import signal
import subprocess

import pytest
from harness import WARPWISE
from runs import SCENARIO, run


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    run(folder, SCENARIO, "tiny", 1)
    (folder / "a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n500 1 1\n1 1 2\n")
    (folder / "chain.txt").write_text("2 " * 100)
    (folder / "a.fa").write_text(">a\n" + "GC" * 200)
    return folder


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
    def limit_files():
        """Past the limit, a write fails as on a full disk; or the signal kills the writer."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    output = tmp_path / "result"
    output.write_text("old")
    result = subprocess.run(
        [WARPWISE, *arguments, output], cwd=inputs, capture_output=True, preexec_fn=limit_files
    )
    assert result.returncode == (-signal.SIGXFSZ if is_killed else 2), result.stderr
    assert is_killed or b"result: File too large" in result.stderr
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"
