"""How years and months are told from amounts, in reports, tables and replies alike."""

YEAR_PATTERN = r"(?:19[5-9]\d|20[0-4]\d)"
MONTH_PATTERN = "january|february|march|april|may|june|july|august|september|october|november|december"
