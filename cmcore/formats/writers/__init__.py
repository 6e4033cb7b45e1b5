"""A study to each format, and what must give way for it to fit."""
