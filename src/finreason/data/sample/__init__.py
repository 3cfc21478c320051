"""A seeded generator of reports, questions and conversations in the official schemas."""
