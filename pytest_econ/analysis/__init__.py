"""Thresholds, the gate, causes and the model matrix: functions of records, with no pytest in them."""
