"""What a run found: its rows, their scores, ranks and columns, and the one rule for risk."""
