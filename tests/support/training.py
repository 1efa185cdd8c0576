"""Runs `hullcast-train` on slivers of the data. Importing this skips a test that can't train."""

import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from hullcast_training.cli.main import make_app
from hullcast_training.data import PHASES_FILE, PUBLIC_REFERENCES_FILE, STRUCTURES_FILE
from support.environment import require_training, shared

require_training()

# TensorFlow and its neighbours warn of each other's deprecations.
LIBRARY_WARNINGS = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def hullcast_train(*arguments, exit_code=0):
    result = CliRunner().invoke(make_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def made_of(table, elements):
    return table[table.formula.str.fullmatch(rf"(?:(?:{elements})(?![a-z])|[\d()])+")]


def sliver(folder, elements):
    """The train rows of a few elements, split again."""
    shutil.copy(shared(f"data/{PUBLIC_REFERENCES_FILE}"), folder)
    for name in (PHASES_FILE, STRUCTURES_FILE):
        table = made_of(pd.read_parquet(shared(f"data/{name}")).query("split == 'train'"), elements)
        splits = np.array(["train"] * 3 + ["validation", "test"])
        table.assign(split=splits[pd.factorize(table.formula)[0] % 5]).to_parquet(folder / name)
    return folder
