def kcore() -> None:
    raise NotImplementedError
