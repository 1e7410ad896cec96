"""What is wrong with a node right now, for its log and its health message."""

import logging
import time

log = logging.getLogger(__name__)

# A loose wire must not fill the SD card with its log.
_LINES, _QUIET_SECONDS = 3, 3600.0


class Problems:
    """Each thread reports on subjects of its own."""

    def __init__(self) -> None:
        self._causes: dict[str, str] = {}
        self._logged: dict[str, tuple[float, int]] = {}
        self._announced: set[str] = set()

    def report(self, subject: str, cause: str) -> None:
        """The first cause stands until the subject is cleared."""
        if subject in self._causes:
            return
        self._causes[subject] = cause
        if self.mention(subject, cause):
            self._announced.add(subject)

    def mention(self, subject: str, cause: str) -> bool:
        """Only log it, unless that was done often of late. Say whether it was logged."""
        now, (logged_at, count) = time.monotonic(), self._logged.get(subject, (0.0, 0))
        count = count + 1 if now < logged_at + _QUIET_SECONDS else 1
        if count > _LINES:
            return False
        self._logged[subject] = (now, count)
        log.warning("%s: %s", subject, cause)
        return True

    def clear(self, subject: str, quietly: bool = False) -> None:
        if self._causes.pop(subject, None) and subject in self._announced:
            self._announced.discard(subject)
            if not quietly:
                log.info("over: %s", subject)

    def lines(self) -> list[str]:
        return [f"{subject}: {cause}" for subject, cause in sorted(self._causes.copy().items())]
