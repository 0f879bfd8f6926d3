"""The status page, its API and the report.

`content` gathers what is shown, `drawing` and `templates` turn it into HTML, and `documents`
into JSON.
"""
