"""Apply rules to raw rows, from their public fields or their printed text, without the tree."""

import operator
import re

import pandas as pd


def is_unknown(value, vocabulary):
    return pd.isna(value) or (vocabulary is not None and value not in vocabulary)


def passes(condition, row, vocabularies):
    """Whether the row's own value meets a condition."""
    value = row[condition.column]
    if pd.isna(value):
        return condition.missing
    if is_unknown(value, vocabularies.get(condition.column)):
        return condition.unseen
    if condition.levels is not None:
        return value in condition.levels
    is_above = condition.low is None or value > condition.low
    return is_above and (condition.high is None or value <= condition.high)


def _verdict(surrogates, row, vocabularies):
    for yes, no in surrogates.tests:
        if passes(yes, row, vocabularies) or passes(no, row, vocabularies):
            return passes(yes, row, vocabularies)
    return surrogates.default


def _share(condition, row, vocabularies):
    if condition.share and is_unknown(row[condition.column], vocabularies.get(condition.column)):
        return condition.share
    return passes(condition.with_surrogates, row, vocabularies) and all(
        _verdict(surrogates, row, vocabularies)
        for surrogates in condition.surrogates
        if passes(surrogates.applies, row, vocabularies)
    )


def share_of(rule, row, vocabularies):
    """How much of a row a rule takes: 0 or 1, unless the row is blended."""
    share = 1.0
    for condition in rule.conditions:
        if not (share := share * _share(condition, row, vocabularies)):
            break
    return share


_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def reads_true(text, row):
    """Whether a printed condition holds, on a column of numbers or of plain words."""
    takes_missing = text.endswith(" or missing)")
    text = text[1 : -len(" or missing)")] if takes_missing else text
    bound, sign, name, verb, rest = re.fullmatch(
        r"(?:(\S+) (<=?) )?(\w+) (<=?|>=?|!?=|in|not in|is) (.+)", text
    ).groups()
    if pd.isna(value := row[name]):
        return takes_missing or (verb, rest) == ("is", "missing")
    if verb == "is":
        return rest in ("not missing", "a known level")
    if verb in _SIGNS:
        return _SIGNS[verb](value, float(rest)) and (not sign or _SIGNS[sign](float(bound), value))
    return (value in rest.strip("{}").split(", ")) == (verb in ("=", "in"))
