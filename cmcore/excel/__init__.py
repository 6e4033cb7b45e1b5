"""The Excel add-in: building and installing it, its buttons and its cell functions."""
