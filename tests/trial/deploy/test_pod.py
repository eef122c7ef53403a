"""Targets as pods on the embedded node."""

import pytest

import support
from pod_cases import *  # noqa: F403

pytestmark = pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root; see make test-kind")
