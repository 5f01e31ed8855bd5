"""gasworks as a backend of NetworkX.

Every `import networkx` loads this module, so it imports nothing. The backend is `functions`.
"""

FUNCTIONS = (
    "ancestors",
    "average_clustering",
    "clustering",
    "connected_components",
    "core_number",
    "descendants",
    "is_connected",
    "is_strongly_connected",
    "is_weakly_connected",
    "node_connected_component",
    "number_connected_components",
    "number_strongly_connected_components",
    "number_weakly_connected_components",
    "pagerank",
    "shortest_path_length",
    "single_source_bellman_ford_path_length",
    "single_source_dijkstra_path_length",
    "single_source_shortest_path_length",
    "single_target_shortest_path_length",
    "strongly_connected_components",
    "transitivity",
    "triangles",
    "weakly_connected_components",
)


def info() -> dict[str, object]:
    """What NetworkX adds to its own documentation."""
    return {
        "backend_name": "gasworks",
        "project": "gasworks",
        "package": "gasworks",
        "short_summary": "Compiled vertex programs, on all cores.",
        "functions": {name: {} for name in FUNCTIONS},
    }
