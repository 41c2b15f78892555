"""Presents measurements as a Markdown table and a chart."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean

from measure import Measurement

ENGINES = ["Twite", "LiteRT", "OpenVINO"]
COLOURS = {"integer": "#1f6fb2", "float": "#d9822b"}
COLUMNS = [
    "Kind   ",
    *(f"{engine:>7} µs" for engine in ENGINES),
    "Speed-up",
    "Of peak",
    "Load ms, same order",
]


def printable(text: str) -> str:
    return "".join(c if c.isprintable() and c != "|" else " " for c in text)


def line(first: str, cells: list[str], width: int) -> str:
    padded = [cell.rjust(len(title)) for cell, title in zip(cells, COLUMNS, strict=True)]
    return f"| {' | '.join([printable(first).ljust(width), *padded])} |"


def header(width: int) -> str:
    rule = ["-" * (len(title) - 1) + ":" for title in COLUMNS]
    return line("Model", COLUMNS, width) + "\n" + line("-" * width, rule, width)


def row(result: Measurement, width: int) -> str:
    def figure(times: dict[str, float], engine: str, unit: float) -> str:
        if engine in times:
            return f"{times[engine] / unit:.{1 if times[engine] >= 10 * unit else 2}f}"
        return "fails" if engine in result.failures else "-"

    ours = result.seconds.get("Twite")
    cells = [
        result.group,
        *(figure(result.seconds, engine, 1e-6) for engine in ENGINES),
        f"{result.speedup:.2f}x" if result.speedup else "-",
        f"{result.floor_seconds / ours:.0%}" if ours and result.floor_seconds else "-",
        " / ".join(figure(result.load_seconds, engine, 1e-3) for engine in ENGINES),
    ]
    return line(result.model, cells, width)


def summary(results: list[Measurement]) -> str:
    lines = []
    for group in COLOURS:
        speedups = [r.speedup for r in results if r.group == group and r.speedup]
        if speedups:
            lines.append(
                f"- {group} models ({len(speedups)}): {geometric_mean(speedups):.2f}x the faster "
                f"peer in geometric mean, from {min(speedups):.2f}x to {max(speedups):.2f}x"
            )
    for result in results:
        for engine, reason in result.failures.items():
            brief = " ".join(reason.split())[:160]
            lines.append(printable(f"- {result.model} fails on {engine}: {brief}"))
    return "\n".join(lines)


def draw_chart(results: list[Measurement], title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # Slow to import, and only needed at the end.

    ranked = sorted((r.group, r.speedup, printable(r.model)) for r in results if r.speedup)
    figure = Figure(figsize=(9, 1.4 + 0.28 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    for group, colour in COLOURS.items():
        rows = {i: speedup for i, (kind, speedup, _) in enumerate(ranked) if kind == group}
        if rows:
            bars = axes.barh(list(rows), list(rows.values()), color=colour, label=group)
            axes.bar_label(bars, fmt="%.2fx", padding=3)
    axes.set_yticks(range(len(ranked)), [name for _, _, name in ranked], parse_math=False)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.1, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Twite's speed over the faster of LiteRT and OpenVINO")
    figure.suptitle(title, fontsize=9)
    if ranked:
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(path)
