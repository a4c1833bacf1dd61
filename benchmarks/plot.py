"""Draws docs/accuracy-cost.svg from the tables of docs/benchmarks.md.

.venv/bin/python benchmarks/plot.py
"""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
NOTEBOOK = 99.73


def table(heading: str) -> list[dict[str, str]]:
    """The rows of the table whose first column has this heading."""
    page = (DOCS / "benchmarks.md").read_text()
    lines = page[page.index(f"| {heading} |") :].partition("\n\n")[0].splitlines()
    names, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def draw_recipes(axes: plt.Axes) -> None:
    for row in table("Recipe, on MNIST"):
        name = row["Recipe, on MNIST"]
        cost, mean = 1 / float(row["Of the reference"][2:]), float(row["Mean"].rstrip("%"))
        seeds = [float(each) for each in row["Test accuracy by seed, %"].split(",")]
        axes.plot([cost] * len(seeds), seeds, "_", color="C0", alpha=0.5, markersize=12)
        axes.plot(cost, mean, "o", color="C0")
        axes.annotate(name, (cost, mean), (9, -3), textcoords="offset points", color="C0")


def draw_peers(axes: plt.Axes) -> None:
    _, *peers = table("Images a core-second")
    rates = [float(row["A CPU with bf16"].replace(",", "")) for row in peers]
    for row, rate, marker in zip(peers, rates, "sD^", strict=True):
        name = row["Images a core-second"].replace("`", "")
        axes.plot(rates[0] / rate, NOTEBOOK, marker, color="C1", label=name)
    axes.legend(title="The notebook's recipe, at the rate of", loc="lower right")


def main() -> None:
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "rayens"}
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    axes.axhline(NOTEBOOK, color="0.8", linewidth=1)
    draw_recipes(axes)
    draw_peers(axes)
    axes.set(xscale="log", xlabel="CPU time, as a share of the reference cost")
    axes.set_xticks([1 / 300, 1 / 100, 1 / 30, 1 / 10, 1], ["1/300", "1/100", "1/30", "1/10", "1"])
    axes.tick_params(which="minor", length=0)
    axes.set_ylabel("MNIST test accuracy, %")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "accuracy-cost.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
