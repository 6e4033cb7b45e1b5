"""Each sheet described once, for the template, the reader and both writers."""
