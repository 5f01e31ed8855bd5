"""The built-in algorithms: each is a vertex program and the function that runs it."""
