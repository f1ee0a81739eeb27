"""The verdict: its rules, and how it is shown."""
