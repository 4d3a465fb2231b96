"""The example tables hold the relations that their descriptions state."""

import numpy as np
import pytest

import hsic
from hsic.cli import main


@pytest.mark.parametrize("name", hsic.datasets.TABLES)
def test_the_command_writes_the_table_that_python_returns(name, tmp_path):
    main(["sample", name, "--output", str(tmp_path / "table.csv")])
    written, table = hsic.read_table(tmp_path / "table.csv"), hsic.datasets.TABLES[name]()
    numbers = [column for column, values in table.items() if values.dtype != object]
    np.testing.assert_array_equal([written[column].values[:, 0] for column in numbers], [table[c] for c in numbers])


@pytest.mark.parametrize("name", hsic.datasets.TABLES)
@pytest.mark.parametrize("n", [1, 7])
def test_any_number_of_rows(name, n):
    assert {len(column) for column in hsic.datasets.TABLES[name](n).values()} == {n}


def test_bill_depth_and_mass_reverse_within_species():
    birds = hsic.datasets.birds()
    pair = np.array([birds["bill_depth"], birds["mass"]])
    within = [np.corrcoef(pair[:, birds["species"] == label])[0, 1] for label in set(birds["species"])]
    assert np.corrcoef(pair)[0, 1] < -0.3 < 0.5 < min(within)


def test_interest_follows_inflation_by_three_months():
    economy = hsic.datasets.economy()
    lagged = [np.corrcoef(economy["inflation"][:-lag], economy["interest"][lag:])[0, 1] for lag in range(1, 9)]
    assert np.argmax(lagged) + 1 == 3
