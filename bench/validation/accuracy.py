"""Errors of predicted times, and their plot."""

import html
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    name: str
    kind: str
    measured: float
    predicted: float  # 0 if the launch failed, which counts as an error of 100%
    roofline: float
    limiter: str

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def summary(errors: Sequence[float]) -> str:
    """The median, the 90th percentile and the share within 30%, as table cells."""
    sizes = sorted(abs(error) for error in errors)
    p90 = sizes[math.ceil(0.9 * len(sizes)) - 1]
    within = sum(size <= 0.3 for size in sizes) / len(sizes)
    return f"{statistics.median(sizes):6.1%} | {p90:6.1%} | {within:6.1%}"


def table(groups: dict[str, list[Point]]) -> str:
    lines = [
        f"| {'':28} | cases | median |    p90 | ≤ 30%  | roofline: median, p90, ≤ 30% |",
        "| --- " * 6 + "|",
    ]
    for title, points in groups.items():
        model = summary([point.error for point in points])
        roofline = summary([point.roofline / point.measured - 1 for point in points])
        lines.append(f"| {title:28} | {len(points):5} | {model} | {roofline.replace(' |', ',')} |")
    return "\n".join(lines)


SIDE, MARGIN = 400, 60
FIRST_DECADE, LAST_DECADE = -6, -1
DECADE_NAMES = ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms"]


def along(seconds: float) -> float:
    decades = math.log10(max(seconds, 10.0**FIRST_DECADE)) - FIRST_DECADE
    return round(min(decades / (LAST_DECADE - FIRST_DECADE), 1) * SIDE, 1)


def panel(left: int, title: str, dots: Sequence[tuple[float, float]]) -> str:
    low, high = 10.0**FIRST_DECADE, 10.0**LAST_DECADE
    band = [(low, low * 1.3), (high / 1.3, high), (high, high), (high, high * 0.7)]
    band += [(low / 0.7, low), (low, low)]
    corners = " ".join(f"{along(x)},{SIDE - along(y):.1f}" for x, y in band)
    parts = [
        f'<g transform="translate({left},40)"><polygon points="{corners}" fill="#dde8f5"/>',
        f'<text x="{SIDE / 2}" y="-14" font-weight="bold">{html.escape(title)}</text>',
        f'<text x="{SIDE / 2}" y="{SIDE + 38}">measured (the band is ±30%)</text>',
    ]
    for index, name in enumerate(DECADE_NAMES):
        at = along(10.0 ** (FIRST_DECADE + index))
        parts += [
            f'<path d="M{at} 0V{SIDE}M0 {at}H{SIDE}" stroke="#ccc"/>',
            f'<text x="{at}" y="{SIDE + 18}">{name}</text>',
            f'<text x="-26" y="{SIDE - at + 4}">{name}</text>',
        ]
    marks = "".join(f"M{along(x)} {SIDE - along(y):.1f}h0" for x, y in dots)
    style = 'stroke="#17508c" stroke-width="3" stroke-linecap="round"'
    return "\n".join([*parts, f'<path d="{marks}" {style}/></g>'])


def plot(points: Sequence[Point]) -> str:
    """An SVG picture of predicted against measured times, beside the roofline's."""
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * SIDE + 3 * MARGIN} '
            f'{SIDE + 90}" font-family="sans-serif" font-size="13" text-anchor="middle">',
            '<rect width="100%" height="100%" fill="white"/>',
            panel(MARGIN, "Predicted by warpwise", [(p.measured, p.predicted) for p in points]),
            panel(
                2 * MARGIN + SIDE + 20,
                "Predicted by a roofline",
                [(p.measured, p.roofline) for p in points],
            ),
            "</svg>\n",
        ]
    )
