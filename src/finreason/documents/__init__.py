"""People's own files, read into the reports that the datasets hold."""
