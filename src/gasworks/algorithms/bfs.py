def bfs() -> None:
    raise NotImplementedError
