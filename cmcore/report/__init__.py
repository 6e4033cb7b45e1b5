"""The report and an expert's feedback page: one HTML file each, with everything in it."""
