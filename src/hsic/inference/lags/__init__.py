"""At which lag are two series related, and does one depend on its own past?"""

from hsic.inference.lags.ordering import in_time_order
from hsic.inference.lags.presets import lag_test, serial_test
from hsic.inference.lags.result import LagResult

__all__ = ["LagResult", "in_time_order", "lag_test", "serial_test"]
