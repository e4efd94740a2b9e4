"""These tests run on an installed wheel. LAUNCHTUNE_SCRIPTED_WORKER names the build's stand-in for a GPU."""

import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LAUNCHTUNE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def configs():
    return Path(__file__).parents[2] / "configs"


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    def script(time_us="100", fate="'ok'"):
        if "LAUNCHTUNE_SCRIPTED_WORKER" not in os.environ:
            pytest.skip("there is no scripted worker")
        settings = {"FOLDER": tmp_path, "TIME_US": time_us, "FATE": fate, "DEVICE": "Scripted GPU", "COMPILER_DIES_ON": ""}
        monkeypatch.setenv("LAUNCHTUNE_WORKER", os.environ["LAUNCHTUNE_SCRIPTED_WORKER"])
        for name, value in settings.items():
            monkeypatch.setenv(f"SCRIPT_{name}", str(value))

    return script
