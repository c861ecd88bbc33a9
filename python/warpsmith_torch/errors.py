import traceback


class InputError(Exception):
    """The user's file is at fault. The message says what, and what to do."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def blame(error: BaseException, file: str) -> InputError:
    """What the user's code in `file` raised, at the last of its lines that ran."""
    if isinstance(error, InputError):
        return error
    lines = [frame.lineno or 0 for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if isinstance(error, SyntaxError) and error.filename == file:
        return InputError(f"SyntaxError: {error.msg}", error.lineno or 0)
    first_line = str(error).strip().partition("\n")[0]
    return InputError(f"{type(error).__name__}: {first_line[:400]}", lines[-1] if lines else 0)
