"""One module for each kind of job: its steps, in order."""
