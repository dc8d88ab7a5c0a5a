"""Draws bouts.png, the manual's picture of the model. Run it in this folder."""

import matplotlib.pyplot as plt
import numpy as np

from dberm_pymc.plots.style import BLUE, GREY, RED, STYLE

PRESSES = [1.0, 1.7, 2.2, 3.1, 9.0, 13.5, 14.1, 14.8, 22.0, 22.5]
B0, C, HALF_LIFE, OMEGA, MINUTES = 6.0, 10.0, 8.0, 1.0, 60.0


def span(ax, left, right, height, text, colour):
    ax.annotate("", (left, height), (right, height), arrowprops={"arrowstyle": "<->", "color": colour, "shrinkA": 0})
    ax.text((left + right) / 2, height + 0.12, text, color=colour, ha="center")


def presses(ax):
    ax.vlines(PRESSES, 0, 1, color="black")
    span(ax, 1.0, 3.1, 1.25, "a bout: one press,\nand on average L more", BLUE)
    span(ax, 14.8, 22.0, 0.45, "a pause:\nδ + 1 / b on average", RED)
    ax.annotate(
        "within a bout:\nδ + 1 / w on average",
        (13.8, 1.0),
        (11.5, 1.37),
        color=BLUE,
        ha="center",
        arrowprops={"arrowstyle": "->", "color": BLUE},
    )
    ax.set(xlim=(-1, 24), ylim=(0, 2.1), yticks=[], xlabel="Seconds. Each line is a press.")
    ax.spines["left"].set_visible(False)


def decline(ax):
    minutes = np.linspace(0, MINUTES, 400)
    b = OMEGA + (B0 - OMEGA) * 0.5 ** (np.maximum(minutes - C, 0) / HALF_LIFE)
    ax.plot(minutes, b, color=RED)
    ax.hlines([b.mean(), OMEGA], 0, MINUTES, colors=GREY, linestyles=["--", ":"], lw=0.8)
    ax.text(MINUTES, b.mean() + 0.15, f"the mean: a persistence of {b.mean() / B0:.2f} of b₀", ha="right", color=GREY)
    ax.text(1, OMEGA - 0.6, "Ω, the asymptote", color=GREY)
    ax.text(1, B0 + 0.2, "b₀, the baseline", color=RED)
    span(ax, 0, C, 4.7, "c, the delay", GREY)
    ax.text(17, 4.2, "β sets how fast it falls", color=RED)
    ax.set(xlim=(0, MINUTES), ylim=(0, 7), xlabel="Minutes of extinction", ylabel="Bouts begun a minute, b")


if __name__ == "__main__":
    with plt.rc_context(STYLE):
        figure, (above, below) = plt.subplots(2, figsize=(6, 3.8), height_ratios=[1, 1.7], layout="constrained")
        presses(above)
        decline(below)
        figure.savefig("bouts.png", dpi=130)
