import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import Sniffs
from streetnose.trainer.data.sniff_sets import holds_sniffs, read_sniffs
from streetnose.trainer.data.write import save_sniffs, write_csv

CURVE = [[1.5, 20.25], [2.5, 21.0], [3.0, 22.75]]
CLEAN = "seconds,a,b\n0,1.5,20.25\n2,2.5,21\n4,3,22.75\n"


def read(source, curves=True):
    return read_sniffs(source, lambda name: name != "ppm", curves)


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", "  "),
        "seconds;a;b\n0,0;1,5;20,25\n2,0;2,5;21,0\n4,0;3,0;22,75\n",
        "Sniff 7,,\n,,\n" + CLEAN.replace("\n0", "\ns,mV,mV\n0").replace("\n4", "\n\n4") + ",,\n",
        "B,Time (ms),A\n20.25,5000,1.5\n21,7000,2.5\n22.75,9000,3\n",
        "time,a,b\n2024-05-01 10:00:04,3,22.75\n"
        "2024-05-01 10:00:02,2.5,21\n2024-05-01 10:00:00,1.5,20.25",
    ],
)
def test_a_sniff_as_people_save_it(tmp_path, content):
    index = "file,gas\none.csv,air\ntwo.csv,air\nthree.csv,air\n"
    written(
        tmp_path, {"index.csv": index, "one.csv": CLEAN, "two.csv": content, "three.csv": CLEAN}
    )
    sniffs = read(tmp_path / "index.csv")
    assert sniffs.usual_shape() == (3, 2.0)
    np.testing.assert_array_equal(sniffs.rows(["a", "b"], 3, 2.0), [np.ravel(CURVE, "F")] * 3)


def test_a_sniff_with_no_header_keeps_its_first_row(tmp_path):
    sniffs = read(written(tmp_path, {"a.txt": "NaN\t20.25\n2.5\t21\n3\t22.75\n"}) / "a.txt")
    assert list(sniffs.channels) == ["c1", "c2"]
    np.testing.assert_array_equal(sniffs.curves[0][:, 1], [20.25, 21, 22.75])


def test_an_index_keeps_labels_that_look_like_missing_values(tmp_path):
    index = "My sniffs;;\nFile;Gas;ppm\nsub\\a.csv;None;0\nb.csv; NA ;12,5\n;;\n"
    written(tmp_path, {"list.csv": index, "sub/a.csv": CLEAN, "b.csv": CLEAN})
    sniffs = read(tmp_path / "list.csv")
    assert sniffs.label("gas").tolist() == ["None", "NA"]
    assert sniffs.label("ppm").tolist() == [0, 12.5]


def test_a_folder_for_each_class(tmp_path):
    files = {"tea/1.csv": CLEAN, "rum/1.csv": CLEAN, "rum/.hidden.csv": "x", "rum/photo.jpg": "x"}
    assert read(written(tmp_path, files)).label("anything").to_dict() == {
        "rum/1.csv": "rum",
        "tea/1.csv": "tea",
    }


def test_a_table_is_sniffs_of_one_instant(tmp_path):
    path = (
        written(tmp_path, {"t.csv": "gas,a,ppm,b\n,mV,,mV\nair,1.5,0,2\nco,2.5,10,4\n"}) / "t.csv"
    )
    sniffs = read(path, curves=False)
    assert sniffs.labels.to_dict("index")["t.csv:2"] == {"gas": "co", "ppm": 10}
    assert sniffs.rows(["B", "a"], 1, 0).tolist() == [[2, 1.5], [4, 2.5]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1,2\n", True),
        ("file,date\na.csv,2024-05-01\n", True),
        ("when,a\n2024-05-01 10:00,2\n", False),
        ("time,a\nnoon,2\n", False),
    ],
)
def test_a_log_is_never_taken_for_a_table(tmp_path, content, expected):
    path = written(tmp_path, {"a.csv": content}) / "a.csv"
    assert holds_sniffs(path) == holds_sniffs(pd.read_csv(path)) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"index.csv": "file\ngone.csv\n"}, "gone.csv: cannot read"),
        (
            {"index.csv": "file\na.csv\nb.csv\n", "a.csv": CLEAN, "b.csv": "seconds,a,b\n"},
            "b.csv: it has no rows",
        ),
        ({"index.csv": "file,gas\n"}, "no rows"),
        ({"notes.pdf": "x"}, "holds no sniffs"),
    ],
)
def test_a_bad_set_names_its_fault(tmp_path, files, cause):
    with pytest.raises(StreetnoseError, match=cause):
        read(written(tmp_path, files))


def test_other_lengths_and_rates_are_resampled():
    def ramp(instants, period):
        curve = np.linspace(0, 10, instants)[None, :, None]
        return Sniffs.from_arrays(curve, pd.DataFrame(index=["a"]), ["a"], period)

    expected = [np.linspace(0, 10, 11)]
    np.testing.assert_allclose(ramp(101, 0.1).rows(["a"], 11, 1.0), expected)
    np.testing.assert_allclose(ramp(13, None).rows(["a"], 11, 1.0), expected)
    np.testing.assert_allclose(ramp(21, 1.0).rows(["a"], 11, 1.0), np.divide(expected, 2))
    assert np.isnan(ramp(5, 1.0).rows(["a"], 11, 1.0)).all()
    assert np.isnan(ramp(11, 1000.0).rows(["a"], 11, 1.0)).all()
    assert np.isnan(ramp(40, None).rows(["a"], 11, 1.0)).all()


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 3), st.integers(2, 6), st.integers(1, 3)),
        elements=st.floats(-150, 1e8),
    ),
    st.sampled_from([None, 0.25]),
)
def test_saved_sniffs_come_back(curves, period):
    channels, labels = ["a", "b", "c"][: curves.shape[2]], pd.DataFrame({"ppm": range(len(curves))})
    with TemporaryDirectory() as folder:
        saved = save_sniffs(Sniffs.from_arrays(curves, labels, channels, period), Path(folder, "s"))
        sniffs = read(saved)
    np.testing.assert_allclose(sniffs.curves, curves, rtol=1e-12, atol=1e-12)
    assert sniffs.usual_shape() == (curves.shape[1], period or 0)


@given(st.text('ab1.,;\t "\n-', max_size=40))
def test_any_text_is_read_or_refused(text):
    with TemporaryDirectory() as folder:
        path = written(Path(folder), {"a.csv": text}) / "a.csv"
        for curves in (holds_sniffs(path), True):
            try:
                assert len(read(path, curves)) > 0
            except StreetnoseError as error:
                assert "a.csv" in str(error)


def test_a_label_never_becomes_a_formula():
    printed = io.BytesIO()
    write_csv(pd.DataFrame({"gas": ["=1+1", "a,b"], "x": [-2.5, 1]}, ["@a.csv", "b.csv"]), printed)
    assert printed.getvalue().decode() == "file,gas,x\n'@a.csv,'=1+1,-2.5\nb.csv,\"a,b\",1\n"


def test_a_row_with_only_a_time_is_a_gap(tmp_path):
    def file(filled):
        return "seconds,a,b\n" + "".join(
            f"{n},{n},1\n" if n < filled else f"{n},,\n" for n in range(10)
        )

    written(tmp_path, {"1.csv": file(10), "2.csv": file(7), "3.csv": file(0)})
    assert np.isnan(read(tmp_path).rows(["a"], 10, 1.0)).any(axis=1).tolist() == [False, True, True]
    assert np.isnan(read(tmp_path / "3.csv").rows(["a"], 10, 1.0)).all()


@pytest.mark.parametrize(
    ("folders", "labels"),
    [(["1", "2.5"], [1, 2.5]), (["1.1", "1.10"], ["1.1", "1.10"]), (["1", "inf"], ["1", "inf"])],
)
def test_folders_are_numbers_only_if_that_loses_nothing(tmp_path, folders, labels):
    written(tmp_path, {f"{name}/a.csv": CLEAN for name in folders})
    assert read(tmp_path).label("any").tolist() == labels


def test_a_phase_is_one_whatever_its_spelling(tmp_path):
    written(tmp_path, {"a.csv": "seconds,phase,a\n0,Rest,1\n1,REST.,2\n2,purge,3\n"})
    assert read(tmp_path).cycles == [(("rest", 2), ("purge", 1))]
