def communities() -> None:
    raise NotImplementedError
