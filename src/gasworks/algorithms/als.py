def als() -> None:
    raise NotImplementedError
