"""Checks that any plugin can run on its methods."""

from testbed.testing.checks import Finding, assert_passes, check

__all__ = ["Finding", "assert_passes", "check"]
