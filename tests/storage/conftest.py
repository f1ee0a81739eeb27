from tests.storage.helpers import either_reader  # noqa: F401 (a fixture)
