"""What an error says about a pull: whose fault it is, and when to try again."""

import errno
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from skpure.exceptions import OracleError

# Seconds. A service that asks for more has ended the day's quota, and the run stops.
LONGEST_RETRY_AFTER = 3600.0

_NO_CREDENTIALS = (401, 402, 407)  # not 403, which may refuse one model or one prompt
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOSPC)
# asyncio and its clients raise a bare RuntimeError, so only the words tell.
_WRONG_LOOP = re.compile(
    r"(bound|attached) to a different (event )?loop|Event loop is closed"
    r"|context manager should be used inside a task"
)
_MISUSED_CLIENT = re.compile(r"event loop|(client has been|Session is) closed")


class SetupError(OracleError):
    """A fault of the function or its surroundings, which no stand-in may hide."""


def is_setup_error(error: BaseException) -> bool:
    """Whether an error would be there whichever arm had been pulled."""
    return (
        _refuses_its_arguments(error)
        or retry_after(error) > LONGEST_RETRY_AFTER
        or any(map(_is_of_the_setup, _causes(error)))
    )


def is_of_another_loop(error: BaseException) -> bool:
    """Whether a client or a lock was used away from its event loop."""
    return any(_says(cause, _WRONG_LOOP) for cause in _causes(error))


def explained(error: BaseException) -> SetupError:
    """An error of the set-up, with why it stops the run and what to do."""
    if isinstance(error, SetupError):
        return error
    if is_of_another_loop(error):
        advice = (
            "A client or a lock belongs to another event loop than the one that makes "
            "the pulls. Make a new one, and leave its first use to the oracle; or call "
            "fit or run in the loop that it has, as a notebook's cell does."
        )
    elif (seconds := retry_after(error)) > LONGEST_RETRY_AFTER:
        advice = f"The service asks for a wait of {seconds:,.0f} s: run again then."
    else:
        advice = "Mend the cause, and run again."
    fault = SetupError(
        f"The set-up failed, which counts against no arm: {error!r}. {advice}"
    )
    fault.__cause__ = error
    return fault


def retry_after(error: BaseException) -> float:
    """The seconds that an HTTP response asks its client to wait, or else 0."""
    for reply in _replies(error):
        # No header, however odd, may cost the other pulls their rewards.
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            headers = {name.lower(): text for name, text in reply.headers.items()}
            return max(0.0, _seconds(headers["retry-after"]))
    return 0.0


def _seconds(header: str) -> float:
    try:
        return float(header)
    except ValueError:
        date = parsedate_to_datetime(header)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()


def _refuses_its_arguments(error: BaseException) -> bool:
    """Whether the call itself failed, before the function had a frame."""
    is_bare = error.__traceback__ is not None and not error.__traceback__.tb_next
    return is_bare and isinstance(error, TypeError) and "argument" in str(error)


def _is_of_the_setup(error: BaseException) -> bool:
    return (
        isinstance(error, SetupError | ImportError)
        or type(error) is NameError  # an unbound local may depend on the reply
        or (isinstance(error, OSError) and error.errno in _EXHAUSTED)
        or _says(error, _WRONG_LOOP)
        or _says(error, _MISUSED_CLIENT)
        or any(
            getattr(reply, name, None) in _NO_CREDENTIALS
            for reply in _replies(error)
            for name in ("status_code", "status")
        )
    )


def _says(error: BaseException, words: re.Pattern[str]) -> bool:
    return isinstance(error, RuntimeError) and bool(words.search(str(error)))


def _replies(error: BaseException) -> Iterator[Any]:
    """What may hold a response: httpx and requests attach one, urllib raises one."""
    for cause in _causes(error):
        yield from (getattr(cause, "response", None), cause)


def _causes(error: BaseException) -> list[BaseException]:
    """An error, and all that it wraps. A mere context may be long since mended."""
    found = [error]
    for each in found:
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        inner = (*members, each.__cause__)
        found += [one for one in inner if one is not None and one not in found]
    return found
