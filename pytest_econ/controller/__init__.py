"""The side that settles a run, serves its workers, and writes every report and baseline."""
