"""The open lines that the model would learn most from, which are those that it is least sure of."""

from lstmnet.correcting.session import Session
from lstmnet.correcting.views import LineView

SAMPLED_SHEETS = 6  # Reading all of a large folder again for each model would keep the user waiting.


def most_doubtful(session: Session) -> list[tuple[int, LineView]]:
    """Each with its sheet, the least sure first. Each model gets other sheets, from all over the folder."""
    tallies = dict(session.progress.tallies)
    unfinished = [each for each in range(len(session.sheets)) if each not in tallies or tallies[each].open]
    step = max(1, len(unfinished) // SAMPLED_SHEETS)
    first = session.learner.generation % max(1, len(unfinished))
    ranked = [
        (line.guess.confidence, number, line)
        for number in (unfinished[first:] + unfinished[:first])[::step][:SAMPLED_SHEETS]
        for line in session.view(number).lines
        if line.guess and not line.guess.problem
    ]
    return [(number, line) for _, number, line in sorted(ranked, key=lambda each: each[0])]
