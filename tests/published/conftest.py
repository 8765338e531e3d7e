from importlib.util import find_spec

# The nox session `published` installs the modules.
collect_ignore_glob = [] if find_spec("pair_optimizer") else ["test_*.py"]
