"""What outlives a run: its folder, its records and baselines. Each format has a version, and every version opens."""
