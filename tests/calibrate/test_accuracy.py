"""Fails when predictions fall behind, on one short case of each kernel of the scoring set."""

import json
import shutil
import statistics
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import SOURCE

VALIDATION = SOURCE / "bench" / "validation"
sys.path.insert(0, str(VALIDATION))
import corpus  # noqa: E402


@pytest.mark.parametrize("gpu, api", [("h100", "opencl"), ("h200", "cuda")])
def test_accuracy_on_the_quick_subset(tmp_path, gpu, api):
    if api == "cuda" and not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    cases, plot = tmp_path / "cases.json", tmp_path / "plot.svg"
    options = ["--quick", "--gpu", gpu, "--api", api, "--json", cases, "--plot", plot]
    subprocess.run([sys.executable, "-B", VALIDATION / "validate.py", *options], check=True)
    (points,) = json.loads(cases.read_text()).values()
    assert len(points) >= 50 and all(point["predicted"] > 0 for point in points)
    errors = [abs(point["predicted"] / point["measured"] - 1) for point in points]
    assert statistics.median(errors) <= 0.09
    assert sum(error <= 0.3 for error in errors) >= 0.87 * len(errors)
    assert ElementTree.parse(plot).getroot().tag.endswith("svg")


@pytest.mark.parametrize("times", ["h100-opencl", "h100-cuda", "h200-opencl", "h200-cuda"])
def test_every_case_has_a_time_from_hardware(times):
    lines = (VALIDATION / "times" / f"{times}.tsv").read_text().splitlines()
    scored = {case.name for k in corpus.KERNELS if k.scored for case in corpus.cases(k)}
    assert scored <= {line.split("\t")[0] for line in lines}
