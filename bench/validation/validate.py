#!/usr/bin/env python3
"""Runs the corpus on the virtual GPU, and compares its event times with those from hardware."""

import argparse
import configparser
import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import accuracy
import corpus
import measure
from accuracy import Point
from plan import HERE, Case

WARPWISE = str(measure.BUILD / "bin" / "warpwise")
QUICK_BYTES, QUICK_SECONDS = 96 << 20, 100e-6


def read_times(text: str) -> dict[str, str]:
    return dict(line.split("\t") for line in text.splitlines())


def hardware_times(gpu: str, suffix: str) -> dict[str, str]:
    """`gpu` may be a description file named after a measured GPU, as h200-derived.ini is."""
    name = Path(gpu).stem.split("-")[0]
    return read_times((HERE / "times" / f"{name}-{suffix}.tsv").read_text())


@dataclass(frozen=True)
class Roofline:
    """The baseline: a launch's cost, plus operations or DRAM bytes at their peak rate."""

    launch: float
    flops: float
    bytes: float

    @staticmethod
    def of(gpu: str, double: bool = False) -> "Roofline":
        fields = configparser.ConfigParser(inline_comment_prefixes=";")
        fields.read_string(subprocess.check_output([WARPWISE, "gpus", gpu], text=True))
        cycles = fields.getint("device", "sms") * fields.getfloat("device", "clock") * 1e6
        return Roofline(
            fields.getfloat("host", "opencl_kernel") * 1e-6,
            2 * cycles * fields.getfloat("throughput", "fp64" if double else "fp32"),
            fields.getfloat("dram", "bandwidth") * 1e9,
        )

    def seconds(self, flops: float, dram_bytes: float) -> float:
        return self.launch + max(flops / self.flops, dram_bytes / self.bytes)


def predict(cases: Sequence[Case], gpu: str, api: str, flags: Sequence[str]) -> list[Point]:
    cases = [case for case in cases if case.kernel.runs_in(api)]
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        under = [WARPWISE, "run", "--gpu", gpu, "--trace", trace.name, *flags, "--"]
        predicted = read_times(measure.run(measure.plan_of(cases), api, 1, 0, under))
        events = json.loads(Path(trace.name).read_text())["traceEvents"]
    launches = sorted((e for e in events if e.get("cat") == "kernel"), key=lambda e: e["ts"])
    # Each case that ran was launched twice, and the second launch was timed.
    details = dict(zip(predicted, (event["args"] for event in launches[1::2]), strict=False))
    measured = hardware_times(gpu, api)
    rooflines = {double: Roofline.of(gpu, double) for double in (False, True)}
    points = []
    for case in (case for case in cases if case.name in measured):
        detail, kind = details.get(case.name, {}), case.kernel.kind
        work = detail.get("flops", 0), detail.get("dram_bytes", 0)
        times = float(measured[case.name]), float(predicted.get(case.name, 0))
        baseline = rooflines[kind == "fp64"].seconds(*work)
        points.append(Point(case.name, kind, *times, baseline, detail.get("limiter", "")))
    return points


def choose_cases(options: argparse.Namespace) -> list[Case]:
    kernels = [kernel for kernel in corpus.KERNELS if kernel.part == options.part]
    cases = [case for kernel in kernels for case in corpus.cases(kernel)]
    if options.quick:
        measured = hardware_times("h100", "opencl")
        cheap = [
            case
            for case in cases
            if case.bytes <= QUICK_BYTES and float(measured[case.name]) <= QUICK_SECONDS
        ]
        cases = list({case.kernel.name: case for case in cheap}.values())
    return [case for case in cases if re.search(options.only, f"{case.kernel.kind}/{case.name}")]


def print_worst(title: str, points: Sequence[Point], count: int) -> None:
    for point in sorted(points, key=lambda point: -abs(point.error))[:count]:
        print(
            f"{title} {point.name:46} measured {point.measured * 1e6:7.1f} us, "
            f"predicted {point.predicted * 1e6:7.1f} {point.error:+7.1%} {point.limiter}"
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gpu", default="h100,h200", help="measured GPUs (default: %(default)s)")
    add("--api", default="opencl,cuda", help="CUDA needs nvcc (default: %(default)s)")
    parser.set_defaults(part=corpus.SCORE)
    for part in (corpus.FIT, corpus.BLIND):
        text = f"the {part} set, in place of the scoring set"
        add(f"--{part}", dest="part", action="store_const", const=part, help=text)
    add("--quick", action="store_true", help="one short case of each kernel")
    add("--only", default="", metavar="REGEX", help="cases whose KIND/KERNEL/SIZE/SHAPE matches")
    add("--exact", action="store_true", help="run every group, in place of --estimate")
    add("--run", action="append", default=[], metavar="=FLAG", help="pass FLAG to warpwise run")
    add("--kinds", action="store_true", help="add a row for each kind of kernel")
    add("--worst", type=int, default=0, metavar="N", help="list the N worst cases")
    add("--plot", type=Path, metavar="FILE.svg", help="draw predicted against measured times")
    add("--json", type=Path, metavar="FILE", help="write every case")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cases = choose_cases(options)
    if not cases:
        raise SystemExit(f"no case of this set matches '{options.only}'")
    flags = options.run if options.exact else ["--estimate", *options.run]
    groups = {
        f"{Path(gpu).stem} {api}": predict(cases, gpu, api, flags)
        for gpu in options.gpu.split(",")
        for api in options.api.split(",")
    }
    everything = [point for points in groups.values() for point in points]
    for title, points in groups.items():
        print_worst(title, points, options.worst)
    if options.json:
        records = {title: [asdict(point) for point in points] for title, points in groups.items()}
        options.json.write_text(json.dumps(records, indent=1))
    if options.plot:
        options.plot.write_text(accuracy.plot(everything))
    for point in everything if options.kinds else []:
        groups.setdefault(point.kind, []).append(point)
    print(accuracy.table(groups))


if __name__ == "__main__":
    main()
