"""Who answers. A kind of player owns its differences, and `kinds.kind_of` is the one place that chooses it."""
