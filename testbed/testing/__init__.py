"""Checks that any plugin can run on its methods."""

from testbed.testing.checks import CheckResult, assert_passes, check

__all__ = ["CheckResult", "assert_passes", "check"]
