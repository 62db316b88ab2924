"""The part of a pytest process in paying a suite's import once. `supervision.standby` has the other part."""
