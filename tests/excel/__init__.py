"""What only the Excel add-in has. The buttons and functions are tested in tests/live."""
