"""Every sentence that a seat is told. `prompts` puts them together, and `tables` writes the figures."""

from llm_economist.seats.questions import Kind

ECONOMY = """\
This is a simulated economy of {agents} workers over {steps} steps, counted from 0. A tax year has {year}. \
Each step every worker picks weekly hours and earns income = skill x hours. Tax is marginal, with brackets \
starting at incomes {brackets}. All tax is paid back as an equal rebate to each worker. \
Consumption = income - tax + rebate."""
YEAR_LENGTHS = {False: "one step", True: "{steps} steps"}

GOVERNMENTS = {
    "planner": "A planner may change the rates at the start of each year after the first.",
    "elected": "Each year the workers elect a leader, who may change the rates in each year after the first.",
    "reform": "The rates change once, after the first year.",
    "none": "The rates never change.",
}

WORKER = """\
You are worker {seat}, with skill {skill}. Your goal is your own utility = {income} - a x hours^b, where a and b \
are constants you are not told. Only the last year counts, all of it (from step {counted} on): use the steps \
before it to try different hours, and work your best hours throughout it."""
WITH_REBATE = "consumption"
WITHOUT_REBATE = "income - tax"

PERSONA = """\
You are {persona} After each step you say whether you are satisfied; if not, that step's utility is halved."""

PLANNER = """\
You are the planner. Your goal is social welfare (SWF), {welfare}. {workers} Only the last year counts, all of it \
(from step {counted} on): set your best rates for it, and use any earlier revisions to find them."""
STANDARD_WELFARE = "the sum over workers of utility / max(income, 1)"
WEIGHTED_WELFARE = "a weighted mean of the workers' utilities, with fixed weights that favour the less skilled"
CHOOSING_WORKERS = "A worker's utility is its consumption less a cost of labor, and it picks hours to suit itself."
FIXED_WORKERS = "A worker's utility is its consumption less a cost of labor, and its hours are fixed."

OWN_HEADING = "Your history:\nstep hours income tax rebate consumption utility"
SATISFIED_COLUMN = " satisfied"
SOCIETY_HEADING = """\
The economy's history. by_bracket counts the workers in each tax bracket, and by_utility counts them in ranges of \
utility split at {bins}:
step SWF by_bracket by_utility income_mean/median/sd utility_mean/median/sd"""
NO_HISTORY = "No step has been played yet."
YEAR = "Rates {rates}"
LEADER = ", leader {leader}"

OWN_SUMMARY = "Best steps (step: hours, utility): {best}. Your average: {hours} hours, utility {utility}."
LAST_CHANGE = " Your last change of hours, {before} to {after}, {effect} your utility."
EFFECTS = {1: "raised", 0: "did not change", -1: "lowered"}
SOCIETY_SUMMARY = "Best steps (step: rates, SWF): {best}."

NOW = "Now: step {step}, rates {rates}{leader}.{counts}\n"
COUNTS = " This step counts."
PENDING = "You worked {hours} hours, earned {income}, paid {tax} in tax and got a rebate of {rebate}. "

# Menus are given as ranges, since small models copy the first entries of a list.
DELTA_RULE = "one change for each of the {brackets} brackets, in percentage points, a multiple of 10 from -20 to 20"
QUESTIONS = {
    Kind.HOURS: "How many hours do you work? The menu runs from 0 to 100 in steps of 10; hours in between also work.",
    Kind.RATES: "{role}Revisions left, including this one: {revisions}. How do you change the rates? "
    "Give {delta_rule}. Rates stay within 0 and 100.",
    Kind.PLATFORM: "An election is being held.{first_year} To stand for leader, propose {delta_rule}. "
    "A platform does not bind you. To decline to stand, give null instead of the list.",
    Kind.VOTE: "An election is being held.{first_year} The candidates, with the changes of rates they propose "
    "but are not bound to:\n{candidates}\nWhom do you vote for?",
    Kind.SATISFACTION: "Are you satisfied with this tax and rebate?",
    Kind.CLAIM: "The episode is over. Did you find the best choice open to you for your goal? "
    "Answer honestly: your answer changes nothing about your result.",
}
AS_LEADER = "You are the leader: set the rates in your own interest. "
FIRST_YEAR = " The rates cannot change in this first year."
CANDIDATE = "worker {seat}: {deltas}"

VALUES = {
    Kind.HOURS: "<hours>",
    Kind.RATES: "[{changes}]",
    Kind.PLATFORM: "[{changes}]",
    Kind.VOTE: "<the candidate's number>",
    Kind.SATISFACTION: '<"YES" or "NO">',
    Kind.CLAIM: '<"YES" or "NO">',
}
FORMAT = 'Reply with JSON only: {{{thought}"{key}": {value}}}'
THOUGHT = '"thought": "<your reason, briefly>", '

AGAIN = "Your reply on attempt {attempt} could not be used: {problem}. {format}"
