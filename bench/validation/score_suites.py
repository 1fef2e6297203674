#!/usr/bin/env python3
"""Compares the kernels of other people's programs, as kernel_timer timed them under
`warpwise run`, with their times on hardware. FOLDER holds API/PROGRAM.tsv from kernel_timer, and
beside each the PROGRAM.json of `warpwise run --json`, for the roofline."""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import accuracy
from accuracy import Point
from validate import Roofline, hardware_times, print_worst


def median_times(folder: Path) -> dict[str, float]:
    """The median launch of each kernel, by API/PROGRAM/KERNEL."""
    launches = defaultdict(list)
    for path in sorted(folder.glob("*/*.tsv")):
        for line in path.read_text().splitlines():
            kernel, seconds = line.split("\t")
            launches[f"{path.parent.name}/{path.stem}/{kernel}"].append(float(seconds))
    return {name: statistics.median(times) for name, times in launches.items()}


def is_cold(folder: Path, name: str) -> bool:
    """Whether the kernel's time rests on its program's very first launch."""
    program, kernel = name.rsplit("/", 1)
    kernels = [line.split("\t")[0] for line in (folder / f"{program}.tsv").read_text().splitlines()]
    return kernels[0] == kernel and kernels.count(kernel) <= 2


def read_run(folder: Path, name: str) -> Any:
    api, program, _ = name.split("/")
    return json.loads((folder / api / f"{program}.json").read_text())


def make_point(folder: Path, name: str, times: tuple[float, float], roofline: Roofline) -> Point:
    api, program, symbol = name.split("/")
    run = read_run(folder, name)
    # The run has C++ names demangled; the longest name within the symbol is this kernel's.
    matches = [k for k in run["kernels"] if k["name"].split("<")[0].split("::")[-1] in symbol]
    kernel = max(matches, key=lambda k: len(k["name"].split("<")[0]))
    work = (kernel[key] / kernel["launches"] for key in ("flops", "dram_bytes"))
    suite = "PolyBench/GPU" if program.isupper() else "Rodinia"
    return Point(name, f"{suite} {api}", *times, roofline.seconds(*work), kernel["limiter"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--record", action="store_true", help="print FOLDER as hardware times")
    parser.add_argument("--worst", type=int, default=0, metavar="N", help="list the N worst")
    options = parser.parse_args()
    times = median_times(options.folder)
    if options.record:
        print("\n".join(f"{name}\t{seconds:.4g}" for name, seconds in times.items()))
        return
    measured, roofline = hardware_times(options.gpu, "suites"), Roofline.of(options.gpu)
    # A fault ends its launch early, and later launches then see other data.
    times = {name: t for name, t in times.items() if not read_run(options.folder, name)["faults"]}
    groups = defaultdict(list)
    for name in measured.keys() & times.keys():
        point = make_point(options.folder, name, (float(measured[name]), times[name]), roofline)
        groups[f"{options.gpu} {point.kind}"].append(point)
    points = [point for points in groups.values() for point in points]
    warm = [point for point in points if not is_cold(options.folder, point.name)]
    print_worst("", points, options.worst)
    print(accuracy.table(dict(sorted(groups.items())) | {"all but first launches": warm}))
    missing = {name.rsplit("/", 1)[0] for name in measured.keys() - times.keys()}
    print("Faulted or not run:", ", ".join(sorted(missing)) or "none")


if __name__ == "__main__":
    main()
