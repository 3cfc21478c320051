"""The one rule that reads a calculation or an answer from any system's reply."""
