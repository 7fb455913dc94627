"""A length of time, as people say it."""

from twindeck.comms.phrases import Phrase, phrase


def length(seconds: float) -> Phrase:
    hours, rest = divmod(round(seconds), 3600)
    if hours:
        return phrase("%1 h %2 min", hours, rest // 60)
    return phrase("%1 min %2 s", *divmod(rest, 60)) if rest >= 60 else phrase("%1 s", rest)
