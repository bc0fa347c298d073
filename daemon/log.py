"""The daemon's log. A one-shot run has none, and is spared the import."""

import os
import sys
from typing import Any

from ..state.base.paths import log_file


class _Log:
    def __init__(self) -> None:
        self._logger: Any = None

    def open(self) -> None:
        from loguru import logger

        logger.remove()
        # diagnose would print variables, which hold users' text and environment.
        options: dict[str, Any] = {"level": "INFO", "diagnose": False, "backtrace": False}
        logger.add(log_file(), rotation="1 MB", retention=2, errors="backslashreplace", delay=True, **options)
        if "JOURNAL_STREAM" in os.environ or sys.stderr.isatty():
            logger.add(sys.stderr, format="{level}: {message}", **options)
        self._logger = logger.opt(depth=1)

    def info(self, message: str, *values: object) -> None:
        if self._logger:
            self._logger.info(message, *values)

    def warning(self, message: str, *values: object) -> None:
        if self._logger:
            self._logger.warning(message, *values)

    def exception(self, message: str, *values: object) -> None:
        if self._logger:
            self._logger.opt(exception=True, depth=1).error(message, *values)


log = _Log()
