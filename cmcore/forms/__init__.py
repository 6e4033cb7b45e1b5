"""Questionnaires out, and answers in."""
