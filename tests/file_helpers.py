"""Saving small files, and following the advice in a refusal."""

import re
import shlex

ADVICE = re.compile(r"(?:Add|, or) (--.*?) (?:if|to|for|as) ")


def rows(facts):
    return list(facts.frame.itertuples(index=False, name=None))


def lines_of(header, row, facts):
    lines = [row.format(h=h, r=r, t=t, i=i, n=i + 1) for i, (h, r, t) in enumerate(facts)]
    return "\n".join([header, *lines] if header else lines) + "\n"


def advice(result):
    """Each set of options that a refusal offers."""
    assert result.exit_code == 1, result.output
    return [shlex.split(found) for found in ADVICE.findall(result.stderr.splitlines()[-1])]
