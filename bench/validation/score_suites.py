#!/usr/bin/env python3
"""Compares the kernels of other people's programs, as kernel_timer timed them under
`warpwise run`, with their times on hardware. FOLDER holds API/PROGRAM.tsv from kernel_timer, and
beside each the PROGRAM.json of `warpwise run --json`, for the roofline."""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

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


def make_point(folder: Path, name: str, times: tuple[float, float], roofline: Roofline) -> Point:
    api, program, symbol = name.split("/")
    run = json.loads((folder / api / f"{program}.json").read_text())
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
    groups = defaultdict(list)
    for name in measured.keys() & times.keys():
        point = make_point(options.folder, name, (float(measured[name]), times[name]), roofline)
        groups[f"{options.gpu} {point.kind}"].append(point)
    print_worst("", [point for points in groups.values() for point in points], options.worst)
    print(accuracy.table(dict(sorted(groups.items()))))
    print("Not run:", ", ".join(sorted(measured.keys() - times.keys())) or "none")


if __name__ == "__main__":
    main()
