"""Presents measurements as a Markdown table and a chart."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean, median

from measure import Measurement

COLOURS = {"integer": "#1f6fb2", "float": "#d9822b"}
# A model meets the goal with either of these.
GOAL_SPEEDUP = 2
GOAL_OF_ROOFLINE = 0.75


def printable(text: str) -> str:
    return "".join(c if c.isprintable() and c != "|" else " " for c in text)


class Table:
    def __init__(self, engines: list[str], models: list[str], threads: int) -> None:
        self.engines = engines
        self.width = max(len("Model"), *map(len, models))
        self.columns = [
            "Kind   ",
            *(f"{engine:>7} µs" for engine in engines),
            "Speed-up",
            "Of roofline",
            "Over one thread" if threads > 1 else "Load ms, same order",
        ]

    def line(self, first: str, cells: list[str]) -> str:
        padded = [cell.rjust(len(title)) for cell, title in zip(cells, self.columns, strict=True)]
        return f"| {' | '.join([printable(first).ljust(self.width), *padded])} |"

    def header(self) -> str:
        rule = ["-" * (len(title) - 1) + ":" for title in self.columns]
        return self.line("Model", self.columns) + "\n" + self.line("-" * self.width, rule)

    def row(self, result: Measurement) -> str:
        def figure(times: dict[str, float], engine: str, unit: float) -> str:
            if engine in times:
                return f"{times[engine] / unit:.{1 if times[engine] >= 10 * unit else 2}f}"
            return "fails" if engine in result.failures else "-"

        loads = " / ".join(figure(result.load_seconds, engine, 1e-3) for engine in self.engines)
        cells = [
            result.group,
            *(figure(result.seconds, engine, 1e-6) for engine in self.engines),
            f"{result.speedup:.2f}x" if result.speedup else "-",
            f"{result.of_roofline:.0%}" if result.of_roofline else "-",
            f"{result.thread_gain:.2f}x" if result.thread_gain else loads,
        ]
        return self.line(result.model, cells)


def spread(subject: str, ratios: list[float]) -> list[str]:
    if not ratios:
        return []
    return [
        f"- {subject} ({len(ratios)}): {geometric_mean(ratios):.2f}x in geometric mean, "
        f"{median(ratios):.2f}x at the median, from {min(ratios):.2f}x to {max(ratios):.2f}x"
    ]


def summary(results: list[Measurement]) -> str:
    raced = [(r, r.speedup) for r in results if r.speedup]
    lines = spread("All models", [speedup for _, speedup in raced])
    for group in COLOURS:
        lines += spread(f"{group.title()} models", [s for r, s in raced if r.group == group])
    lines += spread("Models above 100 µs", [s for r, s in raced if r.seconds["Twite"] > 100e-6])
    gains = [r.thread_gain for r in results if r.thread_gain and (r.alone_seconds or 0) > 1e-3]
    lines += spread("Over one thread, models above 1 ms", gains)
    met = sum(s >= GOAL_SPEEDUP or r.of_roofline >= GOAL_OF_ROOFLINE for r, s in raced)
    lines.append(
        f"- {met} of {len(raced)} are {GOAL_SPEEDUP}x or at {GOAL_OF_ROOFLINE:.0%} of the roofline"
    )
    for result in results:
        for engine, reason in result.failures.items():
            brief = " ".join(reason.split())[:160]
            lines.append(printable(f"- {result.model} fails on {engine}: {brief}"))
    return "\n".join(lines)


def draw_chart(results: list[Measurement], title: str, path: Path) -> None:
    # Slow to import, and only needed at the end.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    ranked = sorted((r.group, r.speedup, printable(r.model)) for r in results if r.speedup)
    figure = Figure(figsize=(9, 1.4 + 0.28 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    for group, colour in COLOURS.items():
        rows = {i: speedup for i, (kind, speedup, _) in enumerate(ranked) if kind == group}
        if rows:
            bars = axes.barh(
                list(rows), [s - 1 for s in rows.values()], left=1, color=colour, label=group
            )
            axes.bar_label(bars, [f"{s:.2f}x" for s in rows.values()], padding=3)
    axes.set_yticks(range(len(ranked)), [name for _, _, name in ranked], parse_math=False)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(x=0.1, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Twite's speed over the fastest peer")
    figure.suptitle(title, fontsize=9)
    if ranked:
        axes.legend(loc="lower right", frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
