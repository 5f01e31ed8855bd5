def coloring() -> None:
    raise NotImplementedError
