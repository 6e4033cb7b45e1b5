"""Files as released versions wrote them. Never regenerate one: add another beside it."""
