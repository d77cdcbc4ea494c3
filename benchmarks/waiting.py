"""Wall time, against the chain of dependent calls that no run can beat."""

from benchmarks import TARGETS, Rows
from benchmarks.command import run_pytest
from benchmarks.server import serving
from llm_economist import CELLS

LONGEST = CELLS["democratic_platforms"]
CHAIN = LONGEST.chain_length


def rows() -> Rows:
    yield TARGETS
    yield "default suite on `scripted:learner`, `-n auto`", f"{run_pytest('-n', 'auto').seconds:.1f} s", "≤ 10 s"
    with serving(latency=0.5) as url:
        seconds = run_pytest("-n", "auto", url=url).seconds
        measure = f"default suite at 0.5 s a call, `-n auto`: the whole command / ({CHAIN} calls of 0.5 s)"
        yield measure, f"{seconds / (CHAIN * 0.5):.2f} ({seconds:.1f} s)", "≤ 1.25"
        quick = run_pytest("-n", "auto", "--econ-cells=quick", url=url).seconds
        yield "quick suite at 0.5 s a call, `-n auto` / that", f"{quick / seconds:.3f} ({quick:.1f} s)", "≤ 0.125"
        seconds = run_pytest("-n", "auto", url=url, interrupt_after=25).seconds
        yield "from Ctrl-C in that run to its exit, reports written", f"{seconds:.1f} s", "≤ 2 s"
    with serving(latency=0.1) as url:
        # The first episode of a process also pays for its imports.
        _, episode = run_pytest(f"--econ-cells={LONGEST.name}", "--econ-seeds=8,42", url=url).report["episodes"]
        measure = f"one `{LONGEST.name}` episode in a running process, at 0.1 s a call / its own chain"
        yield measure, f"{episode['duration_s'] / (CHAIN * 0.1):.2f}", "≤ 1.10"
