def distances() -> None:
    raise NotImplementedError
