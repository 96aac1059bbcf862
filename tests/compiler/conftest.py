import pytest

from compiler.runner import toolchain


@pytest.fixture
def unoptimized_host(monkeypatch):
    """Optimizing is most of what it costs to build the shim, and a test of the cache has no use for it."""
    monkeypatch.setattr(toolchain, "HOST_FLAGS", (*toolchain.HOST_FLAGS, "-O0"))
    toolchain._key.cache_clear()
    yield
    toolchain._key.cache_clear()
