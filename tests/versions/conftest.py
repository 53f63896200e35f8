from ..experiment.conftest import toy  # noqa: F401
