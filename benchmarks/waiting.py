"""Wall time, against the chain of dependent calls that no run can beat, and against Inspect AI."""

from benchmarks import TARGETS, Rows, inspect_ai
from benchmarks.command import median_of_five, run_pytest
from benchmarks.server import serving
from llm_economist import CELLS

LONGEST = CELLS["democratic_platforms"]
CHAIN = LONGEST.chain_length
LATENCY = 0.5
ONE_TEST = ("--econ-cells=drill_vote", "--econ-seeds=8", "--econ-repeats=15")  # as many calls as the quick suite
WORKERS = {"no `-n`": (), "`-n auto`": ("-n", "auto")}


def rows() -> Rows:
    yield TARGETS
    yield "default run on `scripted:learner`, `-n auto`", f"{run_pytest('-n', 'auto').seconds:.1f} s", "≤ 10 s"
    with serving(LATENCY) as url:
        yield from _quick_suite(url)
        yield from _default_run(url)
    with serving(latency=0.1) as url:
        # The first episode of a process also pays for its imports.
        options = f"--econ-cells={LONGEST.name}", "--econ-seeds=8,42", "--econ-serial"
        _, episode = run_pytest(*options, url=url).report["episodes"]
        measure = f"one `{LONGEST.name}` episode in a running process, at 0.1 s a call / its own chain"
        yield measure, f"{episode['duration_s'] / (CHAIN * 0.1):.2f}", "≤ 1.10"


def _quick_suite(url: str) -> Rows:
    one_test = median_of_five(lambda: run_pytest(*ONE_TEST, url=url).seconds)
    alone = median_of_five(lambda: run_pytest("--econ-cells=quick", url=url).seconds)
    measure = f"quick suite, no `-n` / one test whose 15 repeats make as many calls ({one_test:.1f} s)"
    yield measure, f"{alone / one_test:.2f} ({alone:.1f} s)", "≤ 1.15"
    on_workers = median_of_five(lambda: run_pytest("--econ-cells=quick", "-n", "auto", url=url).seconds)
    yield "the same with `-n auto`", f"{on_workers / one_test:.2f} ({on_workers:.1f} s)", "≤ 1.5"
    capped = median_of_five(lambda: run_pytest("--econ-cells=quick", "--econ-max-cost=100", url=url).seconds)
    measure = "quick suite under a cap on dollars that is far from spent / with no cap"
    yield measure, f"{capped / alone:.2f} ({capped:.1f} s)", "≤ 1.05"
    measure = "Inspect AI on the same 240 prompts, with its defaults / the quick suite with no `-n`"
    if inspect_ai.is_installed():
        seconds = median_of_five(lambda: inspect_ai.seconds_for_quick_suite(url))
        yield measure, f"{seconds / alone:.1f} ({seconds:.1f} s)", "≥ 2.5"
    else:
        yield measure, f"not measured: set {inspect_ai.VARIABLE}", "≥ 2.5"


def _default_run(url: str) -> Rows:
    runs = {how: run_pytest(*options, url=url) for how, options in WORKERS.items()}
    for how, took in runs.items():
        measure = f"default run, {how}: the whole command / its longest chain ({CHAIN} calls)"
        yield measure, f"{took.seconds / (CHAIN * LATENCY):.2f} ({took.seconds:.1f} s)", "≤ 1.15"
    seconds = run_pytest("-n", "auto", url=url, interrupt_after=15).seconds
    yield "from Ctrl-C in that run to its exit, reports written", f"{seconds:.1f} s", "≤ 2 s"
    usual, tenfold = runs["no `-n`"].peak_megabytes, run_pytest("--econ-seeds=1-30", url=url).peak_megabytes
    measure = "peak memory of the default run with 30 seeds / with the usual three, no `-n`"
    yield measure, f"{tenfold / usual:.2f} ({tenfold:.0f} MB)", "≤ 3"
