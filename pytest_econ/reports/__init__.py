"""The terminal, JSON, Markdown and HTML reports: views of the same records."""
