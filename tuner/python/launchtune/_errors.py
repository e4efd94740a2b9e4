"""What the package raises."""


class Error(Exception):
    """A run failed."""


class InputError(Error, ValueError):
    """A spec, a source, an option or a file is at fault."""


class ArgumentError(InputError, TypeError):
    """An argument does not fit the kernel."""


class NoGpuError(Error):
    """There is no driver, no GPU or no toolkit for them."""


def error_for(status: int, message: bytes) -> BaseException:
    """By the command's exit status."""
    kinds: dict[int, type[BaseException]] = {2: InputError, 3: NoGpuError, 130: KeyboardInterrupt}
    return kinds.get(status, Error)(message.decode(errors="replace"))
