from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

from streetnose import trainer
from streetnose.trainer.data.sniff_sets import read_sniffs


def accuracy(sniffs, target, splits, tested=None, **options):
    right = 0
    for seen, unseen in splits:
        model = trainer.train(sniffs[seen], target, **options).model
        found = trainer.predict(model, (tested or sniffs)[unseen]).iloc[:, 0]
        right += sum(found == sniffs.label(target).iloc[unseen])
    return right / len(sniffs)


def test_wine_on_unseen_bottles_clean_and_noisy(real_data):
    wine = read_sniffs(real_data / "wine", bool)
    splits = list(
        StratifiedGroupKFold(4).split(wine.curves, wine.labels["grade"], wine.labels["bottle"])
    )
    curves = np.array(wine.curves)
    noise = 3 * curves.std(axis=0) * np.random.default_rng(0).normal(size=curves.shape)
    noisy = replace(wine, curves=list(curves + noise))
    assert accuracy(wine, "grade", splits) >= 0.995
    assert accuracy(noisy, "grade", splits) >= 0.984
    assert accuracy(wine, "grade", splits, noisy) >= 0.984


def test_twin_on_an_unseen_unit(real_data):
    twin = read_sniffs(real_data / "twin", bool)
    assert (
        accuracy(twin, "gas", LeaveOneGroupOut().split(twin.curves, groups=twin.labels["unit"]))
        >= 0.976
    )


def test_smellnet_on_its_gas_channels(real_data):
    sniffs = read_sniffs(real_data / "smellnet", bool)
    splits = LeaveOneGroupOut().split(
        sniffs.curves, groups=sniffs.labels.groupby("folder").cumcount()
    )
    assert accuracy(sniffs, "odour", splits, channels=list(sniffs.channels[:6])) >= 0.88


@pytest.mark.parametrize(
    ("folder", "channels"),
    [("wine", [f"c{n}" for n in range(3, 9)]), ("smellnet", ["NO2", "C2H5OH", "VOC", "CO", "LPG"])],
)
def test_faulty_channels_are_left_out(real_data, folder, channels):
    assert trainer.train(real_data / folder, "grade").model.channels == channels
