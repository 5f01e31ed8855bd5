def gimv() -> None:
    raise NotImplementedError
