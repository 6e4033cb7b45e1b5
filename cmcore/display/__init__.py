"""What results are shown with: tables, and the style and text of figures."""
