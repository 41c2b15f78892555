"""Futures for tasks that run on the engine's own threads.

Those threads never take the GIL. They note each task that ends and signal an eventfd, and one
Python thread, started on first use, completes the futures.
"""

from __future__ import annotations

import atexit
import concurrent.futures
import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Generator, Sequence
from typing import Any

from twite import _twite
from twite.tensors import Outputs


class Future(concurrent.futures.Future[Outputs]):
    """The outputs of a task. It is a standard future, which `asyncio` can also await.

    The task runs whether or not the future is kept. One that uses the model's state cannot be
    cancelled, as later tasks depend on it.
    """

    def __await__(self) -> Generator[Any, None, Outputs]:
        import asyncio

        return asyncio.wrap_future(self).__await__()

    def _settle(self, outcome: Callable[[], Outputs]) -> None:
        if self.running() or self.set_running_or_notify_cancel():
            try:
                self.set_result(outcome())
            except Exception as error:
                self.set_exception(error)


class _Task:
    def __init__(self, future: Future, collect: Callable[[_twite.Submission], Outputs]) -> None:
        self.future = future
        self.collect = collect
        self.submission: _twite.Submission | None = None
        self.submitting = threading.Lock()

    def outputs(self) -> Outputs:
        assert self.submission
        self.submission.wait()
        return self.collect(self.submission)


class _Dispatcher:
    def __init__(self) -> None:
        self.event = os.eventfd(0)
        self.completions = _twite.Completions(self.event)
        self.numbers = itertools.count()
        self.tasks: dict[int, _Task] = {}
        threading.Thread(target=self.serve, name="twite futures", daemon=True).start()

    def serve(self) -> None:
        while os.eventfd_read(self.event):
            for number in self.completions.take():
                self.finish(number)

    def finish(self, number: int) -> None:
        if task := self.tasks.pop(number, None):
            with task.submitting:
                pass
            task.future._settle(task.outputs)

    def cancel(self, number: int) -> None:
        if (task := self.tasks.get(number)) and task.submission:
            task.submission.cancel()

    def abandon(self) -> None:
        """No task may outlive the arrays that it uses."""
        submissions = [task.submission for task in list(self.tasks.values()) if task.submission]
        for submission in reversed(submissions):
            submission.cancel()
        for submission in submissions:
            with contextlib.suppress(Exception):
                submission.wait()


# By process. A forked child keeps its parent's, whose tasks it must not wait for.
_dispatchers: dict[int, _Dispatcher] = {}


def _dispatcher() -> _Dispatcher:
    process = os.getpid()
    return _dispatchers.get(process) or _dispatchers.setdefault(process, _Dispatcher())


@atexit.register
def _abandon_tasks() -> None:
    if dispatcher := _dispatchers.get(os.getpid()):
        dispatcher.abandon()


def start(
    submit: Callable[[_twite.Completions, int], _twite.Submission],
    collect: Callable[[_twite.Submission], Outputs],
    cancellable: bool,
) -> Future:
    """`collect` is kept until the task has ended, so it must hold whatever the task uses."""
    dispatcher = _dispatcher()
    number = next(dispatcher.numbers)
    future = Future()
    if cancellable:
        future.add_done_callback(lambda _: dispatcher.cancel(number))
    else:
        future.set_running_or_notify_cancel()
    task = _Task(future, collect)
    with task.submitting:
        dispatcher.tasks[number] = task
        try:
            task.submission = submit(dispatcher.completions, number)
        except BaseException:
            dispatcher.tasks.pop(number, None)
            raise
    return future


def gather(parts: Sequence[Future], combine: Callable[[list[Outputs]], Outputs]) -> Future:
    """A future that ends once all of `parts` have. Cancelling it cancels them."""
    whole = Future()
    ended = itertools.count(1)
    remaining = list(parts)

    def cancel_parts(_: object) -> None:
        for part in remaining:
            part.cancel()

    def count_part(_: object) -> None:
        if next(ended) == len(remaining):
            whole._settle(lambda: combine([part.result() for part in remaining]))
            remaining.clear()  # They refer back to this function.

    whole.add_done_callback(cancel_parts)
    for part in parts:
        part.add_done_callback(count_part)
    return whole
