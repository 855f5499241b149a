"""The HTML pages: the report, the review of the footage and the history."""
