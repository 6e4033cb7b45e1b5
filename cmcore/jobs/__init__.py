"""Whole tasks on files, shared by commands and buttons."""
