"""Results, for people: report.html and summary.md."""
