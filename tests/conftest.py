import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of real ground truth that LSTMNET_CORPORA names."""
    if "LSTMNET_CORPORA" not in os.environ:
        pytest.skip("LSTMNET_CORPORA is not set")
    return Path(os.environ["LSTMNET_CORPORA"]).resolve()


@pytest.fixture(scope="session")
def sample():
    """The rendered ground truth that ships with the project, in train/ and test/."""
    return Path(__file__).parent.parent / "data" / "sample"
