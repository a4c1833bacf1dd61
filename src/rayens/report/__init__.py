"""Pictures and pages for people: the HTML report, and contact sheets."""
