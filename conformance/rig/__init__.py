"""What the black-box suites share. It knows Icefork only as a binary that speaks HTTP."""

from rig.paths import REPOSITORY, binary, cache_dir

__all__ = ["REPOSITORY", "binary", "cache_dir"]
