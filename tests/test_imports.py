from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("caraway", "collectors", "dashboard", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises CycleError, which lists it.
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("caraway.errors") < order.index("dashboard.cli.main")
