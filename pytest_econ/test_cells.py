"""The suite that `pytest --pyargs pytest_econ` runs."""

from pytest_econ import Episode


def test_cell(episode: Episode) -> None:
    episode.assert_passes()
