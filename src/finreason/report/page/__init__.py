"""The report page, and its tables as Markdown and LaTeX."""
