"""Each result as a table, once. Sheets, the terminal, JSON and the report only render them."""
