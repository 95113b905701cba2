"""A file whose dates are under another header, such as `Pay Date`, would be paid at once."""

import re

# "mandate", "updated", "validated" and their like have the letters and are no dates.
_DATE = re.compile(r"(?<!man)(?<!\bup)(?<!_up)(?<!vali)(?<!candi)(?<!consoli)date|datum", re.IGNORECASE)


def looks_like_date(header: str) -> bool:
    return _DATE.search(header) is not None
