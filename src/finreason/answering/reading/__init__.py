"""From a report and its questions to what the model reads."""
