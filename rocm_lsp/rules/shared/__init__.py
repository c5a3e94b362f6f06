"""Rules that hold in Python, scripts and images alike: one decision and one message for each."""
