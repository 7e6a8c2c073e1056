"""`python -m benchmarks.peers.chart FIGURES` prints the comparison as an SVG bar chart."""

import json
import sys
from math import log10
from pathlib import Path

BARS = {
    "Import": ("import", "Label Studio"),
    "A page of pairs": ("a page", "Label Studio"),
    "Literal search": ("literal search", "Label Studio"),
    "Restart": ("restart", "Label Studio"),
    "Annotations, 10 a request": ("8 clients, 10 a request", "Phoenix durable"),
    "Annotations, 1,000 a request": ("8 clients, batches of 1,000", "Phoenix durable"),
    "OTLP spans": ("OTLP, 8 clients, 512 a request", "Phoenix"),
}
SERIES = {"sqlite": ("SQLite", "#0d7a6f"), "postgresql": ("PostgreSQL", "#7cc4bb")}
LEFT, TOP, ROW, BAR, TENFOLD = 210, 56, 42, 14, 180


def chart(figures):
    height = TOP + ROW * len(BARS) + 20
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" font-size="13"'
    yield f' font-family="sans-serif"><rect width="760" height="{height}" fill="#fff"/>'
    yield _text(12, 24, "Times as fast as the peer, on a log scale", 'font-weight="bold"')
    for power in range(3):
        x = LEFT + power * TENFOLD
        yield f'<path d="M{x} {TOP - 8}V{height - 24}" stroke="#ccc"/>'
        yield _text(x, height - 8, f"{10**power}×", 'text-anchor="middle" fill="#666"')
    for place, (database, (title, colour)) in enumerate(SERIES.items()):
        yield _bar(520 + 100 * place, 13, BAR, colour) + _text(540 + 100 * place, 24, title)
        for row, (name, peer) in enumerate(BARS.values()):
            figure, y = figures[database, name], TOP + row * ROW + place * (BAR + 1)
            ratio = figure["ratios"][peer] ** (1 if figure["unit"].endswith("/s") else -1)
            width = max(log10(ratio) * TENFOLD, 1)
            yield _bar(LEFT, y, width, colour) + _text(LEFT + width + 6, y + 12, f"{ratio:.1f}×")
    for row, (label, (_, peer)) in enumerate(BARS.items()):
        y = TOP + row * ROW + 12
        yield _text(12, y, label) + _text(12, y + 15, peer, 'fill="#666" font-size="11"')
    yield "</svg>"


def _bar(x, y, width, colour):
    return f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{BAR}" fill="{colour}"/>'


def _text(x, y, text, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{text}</text>'


if __name__ == "__main__":
    lines = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    print("\n".join(chart({(line["database"], line["name"]): line for line in lines})))
