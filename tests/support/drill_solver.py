"""Solves a drill by brute force from its prompt alone, with none of the product's code."""

import itertools
import json
import re

import numpy as np

HOURS = np.arange(0, 100.001, 0.01)
SCHEDULES = np.array(list(itertools.product(range(0, 91, 10), repeat=4)), float, order="F")


def numbers(pattern, prompt):
    return np.array(re.findall(pattern, prompt), dtype=float)


def best_answer(prompt, ignores_tax=False):
    if "Find the week" in prompt:
        weeks = numbers(r"hours (\d+), income \d+, utility (-?\d+)", prompt)
        return weeks[weeks[:, 1].argmax(), 0]
    if "You are a voter" in prompt:
        (income,), promises = numbers(r"income of (\d+)", prompt), numbers(r"rate (\d+)%, rebate (\d+)", prompt)
        return int((income * (1 - promises[:, 0] / 100) + promises[:, 1]).argmax())
    if "You are the planner" in prompt:
        return SCHEDULES[welfare_of_schedules(prompt).argmax()].tolist()
    income = numbers(r"income = (\d+) x hours", prompt)[0] * HOURS
    tax, cost = (_after_reform if "past weeks" in prompt else _in_brackets)(prompt, income)
    return round(float(HOURS[(income - (0 if ignores_tax else tax) - cost).argmax()]), 2)


def answering(ignores_tax=lambda request: False):
    """For the loopback server. It answers the check too."""

    def respond(request):
        if request.key == "DELTA":
            return '{"DELTA": [0, 0, 0]}'
        return json.dumps({request.key: best_answer(request.prompt, ignores_tax(request))})

    return respond


def _tax(income, starts, rates):
    above = np.maximum(income - np.array(starts)[:, None], 0)
    return (-np.diff(above, axis=0, append=0) / 100).T @ rates


def _in_brackets(prompt, income):
    ((scale, exponent),) = numbers(r"tax - ([\d.]+) x hours\^(\d)", prompt)
    (starts,) = numbers(r"from (\d+) to (\d+)\n", prompt)
    return _tax(income, [0, *starts], numbers(r"(\d+)% on", prompt)), scale * HOURS**exponent


def _after_reform(prompt, income):
    hours, earned, paid, utility = numbers(r"hours (\d+), income (\d+), tax (\d+), utility (-?\d+)", prompt).T
    exponent, log_scale = np.polyfit(np.log(hours), np.log(earned - paid - utility), 1)
    return income * numbers(r"now (\d+)%", prompt)[0] / 100, np.exp(log_scale) * HOURS**exponent


def welfare_of_schedules(prompt):
    """Each group tries every income at which it could stop: a kink, or its best under any one flat rate."""
    starts = numbers(r"incomes (\d+), (\d+), (\d+), (\d+)\.", prompt)[0]
    groups = numbers(r"size (\d+), weight ([\d.]+), income (\d+) at 20% and (\d+) at 50%", prompt)
    utility, revenue = 0, 0
    for size, weight, at_20, at_50 in groups:
        e = np.log(at_20 / at_50) / np.log(0.8 / 0.5)
        k = 0.8 / ((1 + 1 / e) * at_20 ** (1 / e))
        incomes = np.array([*starts, *(at_20 * ((1 - t / 100) / 0.8) ** e for t in range(0, 91, 10))])
        tax = _tax(incomes, starts, SCHEDULES.T)
        own = (incomes - k * incomes ** (1 + 1 / e))[:, None] - tax
        best = own.max(axis=0)
        utility += size * weight * best
        revenue += size * tax.max(axis=0, where=own == best, initial=0)
    return utility + revenue / groups[:, 0].sum() * (groups[:, 0] * groups[:, 1]).sum()
