import json
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared_data):
    """reference(kind) yields each record of other tools' values, with its variables."""
    import numpy as np
    import pandas as pd

    records = json.loads((shared_data / "reference.json").read_text())

    def of_kind(kind):
        chosen = [record for record in records if record["what"] == kind]
        assert chosen
        for record in chosen:
            frame = pd.read_csv(shared_data / record["data"])
            for column, value in record.get("filter", {}).items():
                frame = frame[frame[column] == value]
            groups = [record[role] for role in "xyz" if role in record]
            frame = frame.dropna(subset=[column for group in groups for column in group])
            yield record, [np.log(frame[group]) if "transform" in record else frame[group] for group in groups]

    return of_kind
