"""What a study is: its experts, items, answers and settings, and their checks."""
