"""Who answers: scripts, or a language model behind an endpoint or a command."""
