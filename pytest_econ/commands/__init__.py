"""What the `pytest-econ` command does with runs that have ended. None of it calls a model or reads its files."""
