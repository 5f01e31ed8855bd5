def triangles() -> None:
    raise NotImplementedError
