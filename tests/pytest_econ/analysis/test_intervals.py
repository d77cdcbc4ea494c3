"""Confidence intervals for few observations."""

import pytest

from pytest_econ.analysis.intervals import t_quantile


@pytest.mark.parametrize(
    ("probability", "freedom", "printed"),
    [(0.975, 1, 12.706), (0.975, 2, 4.303), (0.9, 2, 1.886), (0.999, 2, 22.327), (0.05, 2, -2.920), (0.975, 3, 3.182)],
)
def test_students_t_is_that_of_the_printed_tables(probability, freedom, printed):
    assert t_quantile(probability, freedom) == pytest.approx(printed, abs=5e-4)
