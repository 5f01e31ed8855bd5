def components() -> None:
    raise NotImplementedError
