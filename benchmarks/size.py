"""One episode at the paper's size and beyond: the whole command, with chance, the oracle and the reports."""

from benchmarks import TARGETS, Rows
from benchmarks.command import Took, run_pytest
from llm_economist.cells import STANDARD_CELLS


def rows() -> Rows:
    yield TARGETS
    took = {cell.name: _episode(cell.name, agents=100, steps=3000) for cell in STANDARD_CELLS}
    slowest = max(took, key=lambda name: took[name].seconds)
    base, most_memory = took[slowest], max(one.peak_megabytes for one in took.values())
    measure = f"N=100, T=3000, K=128 on `scripted:learner`, the worst of the six cells (`{slowest}`)"
    yield measure, f"{base.seconds:.1f} s, {most_memory:.0f} MB", "≤ 20 s, ≤ 400 MB"
    for what, agents, steps in (("workers", 1000, 3000), ("steps", 100, 30_000)):
        larger = _episode(slowest, agents, steps)
        ratios = f"{larger.seconds / base.seconds:.1f}, {larger.peak_megabytes / base.peak_megabytes:.1f}"
        yield f"ten times the {what}: time and memory / those", ratios, "≤ 12, ≤ 12"


def _episode(cell: str, agents: int, steps: int) -> Took:
    sizes = f"--econ-agents={agents}", f"--econ-timesteps={steps}", "--econ-two-timescale=128"
    return run_pytest(f"--econ-cells={cell}", "--econ-seeds=8", "--econ-min-lift=none", *sizes)
