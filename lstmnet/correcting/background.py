"""The thread that counts the folder's lines, and then fine-tunes whenever enough are new."""

import threading

from lstmnet.correcting.learning import is_due
from lstmnet.correcting.session import Session
from lstmnet.errors import InputError


class Schedule:
    """It goes by lines alone, never by the clock."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lines, self._changes = session.learner.lines, 0  # When the last run began.

    @property
    def new_lines(self) -> int:
        """Those that were confirmed or changed since the last run began."""
        progress = self._session.progress
        return max(abs(progress.confirmed - self._lines), progress.changes - self._changes)

    @property
    def is_due(self) -> bool:
        return self._session.progress.confirmed > 0 and is_due(self._lines, self.new_lines)

    def begin(self) -> int:
        """Note that a run begins, and return its number of lines."""
        self._lines, self._changes = self._session.progress.confirmed, self._session.progress.changes
        return self._lines


class Background:
    def __init__(self, session: Session) -> None:
        self._session, self.schedule = session, Schedule(session)
        self.training: int | None = None  # The lines of the run under way.
        self.problem: str | None = None  # Of the last run.
        self._wakeup, self._is_asked, self._is_stopped = threading.Event(), False, False

    def start(self) -> None:
        threading.Thread(target=self._work, name="lstmnet-learning", daemon=True).start()

    def stop(self) -> None:
        """Closing the session then ends a run under way."""
        self._is_stopped = True
        self._wakeup.set()

    def notify(self, train_now: bool = False) -> None:
        """Tell it that lines have changed."""
        self._is_asked |= train_now
        self._wakeup.set()

    def _work(self) -> None:
        self._session.view(self._session.last_place()[0])  # While the browser starts.
        self._session.survey()
        while not self._is_stopped:
            is_asked, self._is_asked = self._is_asked and self._session.progress.confirmed > 0, False
            if is_asked or self.schedule.is_due:
                self._train()
            else:
                self._wakeup.wait()
                self._wakeup.clear()

    def _train(self) -> None:
        learner, lines = self._session.learner, self.schedule.begin()
        self.training, self.problem = lines, None
        try:
            learner.fine_tune(lines)
            learner.adopt(lines)
        except (InputError, OSError) as error:
            self.problem = str(error)
        finally:
            self.training = None
