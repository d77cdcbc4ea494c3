"""The rules of a cell, the step loop, and what it asks and comes to. No I/O and no prose."""
