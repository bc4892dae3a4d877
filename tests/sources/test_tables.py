import numpy as np
import pytest

from clsim.errors import InputError
from clsim.world.data import describe, loading

CLEAN = """length,weight,colour,species
1.5,1200,red,cat
3.25,4400,café,dog
-2.5,950,red,cat
4.75,15200,café,dog
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = [
    ([-2.5, 950, 0, 1], "cat"),
    ([1.5, 1200, 0, 1], "cat"),
    ([3.25, 4400, 1, 0], "dog"),
    ([4.75, 15200, 1, 0], "dog"),
]


@pytest.fixture
def table(tmp_path, load):
    def read(text, **options):
        path = tmp_path / "shop [1].csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load({"path": path, **options})

    return read


def samples(data):
    x, y = np.concatenate([data.x_train, data.x_test]), np.concatenate([data.y_train, data.y_test])
    labels = [data.class_names[i] for i in y] if data.class_names else y.tolist()
    return sorted(zip(x.tolist(), labels, strict=True))


SAME_AS_CLEAN = {
    "clean": (CLEAN, {}),
    "decimal commas": (SEMICOLONS, {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "colons": (CLEAN.replace(",", ":"), {"delimiter": ":"}),
    "BOM": ("\ufeff" + CLEAN, {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2), {}),
    "title": ("Shop, May\n\n" + SEMICOLONS, {}),
    "padded title": ("Shop,,,\nExported,2024-05-01,,\n,,,\n" + CLEAN, {}),
    "long title": ("Shop,north,2024\n" + CLEAN, {"skip": 1}),
    "blank rows": (CLEAN.replace("dog\n", "dog\n\n,,,\n"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "trailing separator": (CLEAN.replace("\n", ",\n"), {}),
    "no header": (CLEAN.split("\n", 1)[1], {}),
    "no header, decimal commas": (SEMICOLONS.split("\n", 1)[1], {}),
    "accents apart": (CLEAN.replace("é", "e\u0301", 1), {}),
    "minus sign": (CLEAN.replace("-", "−"), {}),
    "thousands points": (SEMICOLONS.replace("200", ".200"), {"decimal": ","}),
    "thousands spaces": (SEMICOLONS.replace("200", "\xa0200"), {}),
    "names in capitals": (CLEAN.replace("species", "SPECIES"), {"label": "species"}),
    "thousands commas": (CLEAN.replace("15200", '"15,200"'), {"decimal": "."}),
    "Windows": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "aligned": (CLEAN.replace(",", "   ").replace("\n", " \n  "), {}),
    "aligned, as NumPy writes it": ("# made in May, 2024\n# " + CLEAN.replace(",", " "), {}),
    "quoted and spaced": (CLEAN.replace("red", ' "red" '), {}),
    "two files joined": (CLEAN.replace("\n-2", "\n\ufeff" + CLEAN.split()[0] + "\n-2"), {}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_table_as_people_save_it_reads_like_a_clean_one(table, form):
    text, options = SAME_AS_CLEAN[form]
    data = table(text, **options)
    assert samples(data) == EXPECTED
    assert (data.table, data.x_train.dtype, data.y_train.dtype) == (True, np.float32, np.int64)


REFUSED = {
    "empty cell": (CLEAN.replace("4400", ""), {}, r"row 2 \(3.25 .*'weight'.* missing"),
    "NA label": (CLEAN.replace("dog", "NA", 1), {}, "row 2 .*'species'.* missing"),
    "word among numbers": (CLEAN.replace("950", "heavy"), {}, "row 3 .*'heavy' is not"),
    "beyond float32": (CLEAN.replace("950", "1e39"), {}, "row 3 .*'1e39' is not"),
    "short row": (CLEAN.replace(",red,cat", "", 1), {}, "row 1 .*'colour'.* missing"),
    "long rows": (CLEAN.replace("dog", "dog,1"), {}, "row 2 .*separator too many"),
    "total": (CLEAN + "Total,21750\n", {}, "last row, marked 'Total'"),
    "dates": ("day,y\n2024-01-01,a\n2024-01-02,b\n", {}, "'2024-01-01' .*`ignore`"),
    "timestamps": ("At,y\n1/2/2024 0:00,a\n1/2/2024 1:00,b\n", {}, r"a date .*ignore: \['At'\]"),
    "per cent": ("x,y\n12%,a\n15%,b\n", {}, "'12%' is not"),
    "comma in doubt": ("x;y\n1,200;a\n950;b\n", {}, "decimals or thousands"),
    "point in doubt": ("x;y\n1.200;a\n12.500;b\n", {}, "row 1 .*point may mark decimals or"),
    "point in doubt, tabs": ("x\ty\n950\ta\n1.200\tb\n", {}, "row 2 .*decimals or thousands"),
    "months by name": ("d,y\nMarch 01 2031,a\nMarch 02 2031,b\n", {}, "a date"),
    "months in German": ("d,y\nMärz 01 2031,a\nMärz 02 2031,b\n", {}, "a date"),
    "weekdays": ("d,y\nMon 3 Mar,a\nTue 4 Mar,b\n", {}, "a date"),
    "labels with units": ("x,y\n" + "".join(f"1,{i} kW\n" for i in range(30)), {}, "plain numbers"),
    "currency": ("x,y\nEUR 2.50,a\nEUR 3.10,b\n", {}, "'EUR 2.50' is not"),
    "aligned with a hole": ("a  1  2\nb     4\na  5  6\n", {}, r"b \| 4 has 2 cells"),
    "one class": ("x,y\n1,a\n2,a\n", {}, "only one class in the column 'y', 'a'"),
    "words or header": ("red,cat\nblue,cat\nblue,dog\n", {}, "`header: true`"),
    "both marks": (SEMICOLONS.replace("200", ".200"), {}, "'length' has commas"),
    "separator in doubt": ("1,5;cat\n2,5;dog\n", {}, '`delimiter: ";"`'),
    "wrong mark": (CLEAN, {"decimal": ","}, "'1.5' is not"),
    "spelling": (CLEAN.replace("dog", "Dog", 1), {}, "row 4 .*'dog' is nearly 'Dog'"),
    "pandas index": (",x,y\n0,1.5,a\n1,2.5,b\n", {}, r"ignore: \[1\]"),
    "row numbers": ("Id,x,y\n1,1.5,a\n2,2.5,b\n", {}, "'Id' numbers the rows"),
    "names": ("n,y\n" + "".join(f"name{i},a\n" for i in range(30)), {}, "30 different texts"),
    "header in doubt": ("0,1,2\n5.5,6,1\n7,8,0\n", {}, "`header: true`"),
    "label in doubt": ("kind,x\ncat,1.5\ndog,2.5\n", {}, "Name it with `label`"),
    "unknown label": (CLEAN, {"label": "specie"}, "`label`.*Did you mean 'species'"),
    "text as number": (CLEAN, {"target": "number"}, "labels are text"),
    "twins": ("x,x,y\n1,2,a\n", {}, "two columns are named 'x'"),
    "encoding": (CLEAN.encode("cp1252"), {}, "encoding: cp1252"),
    "UTF-16 without its mark": (
        CLEAN.replace("é", "e").encode("utf-16-le"),
        {},
        "encoding: utf-16",
    ),
    "open quote": (CLEAN.replace("red", '"red', 1), {}, "quotes are closed"),
    "no rows": ("x,y\n", {}, "no rows"),
    "empty": ("", {}, "empty"),
    "image option": (CLEAN, {"size": 8}, "`size` does not apply"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_fault_is_named_with_its_file(table, fault):
    text, options, message = REFUSED[fault]
    with pytest.raises(InputError, match=rf"shop \[1\]\.csv: .*{message}"):
        table(text, **options)


def test_a_long_row_far_down_is_not_cut(table):
    with pytest.raises(InputError, match=r"row 25001 \(1 . 2 . a . extra"):
        table("x,z,y\n" + "1,2,a\n" * 25_000 + "1,2,a,extra\n")


def test_three_rows_without_a_header_are_three_samples(table):
    assert samples(table("1,2,0\n3,4,1\n5,6,0\n")) == [([1, 2], "0"), ([3, 4], "1"), ([5, 6], "0")]


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("header", [True, False])
def test_the_label_stays_out_of_the_features(table, position, header):
    rows = [["a", "b"], ["1", "2"], ["3", "4"]]
    for row, label in zip(rows, ["answer", "70", "80"], strict=True):
        row.insert(position, label)
    text = "\n".join(map(",".join, rows[not header :]))
    data = table(text, label="answer" if header else position + 1)
    assert samples(data) == [([1, 2], "70"), ([3, 4], "80")]


def test_a_column_called_label_is_the_label(table):
    assert samples(table("450,label\n1,a\n2,b\n")) == [([1], "a"), ([2], "b")]
    assert samples(table("label,x\n7,1\n8,2\n")) == [([1], "7"), ([2], "8")]


@pytest.mark.parametrize(
    ("labels", "target", "expected"),
    [
        (["-1", "10", "500"], None, ["-1", "10", "500"]),
        (["1.0", "1", "2.0"], None, ["1", "1", "2"]),
        (["007", "7", "07"], None, ["007", "7", "07"]),
        (["no", "on", "#true"], None, ["no", "on", "#true"]),
        (["18-25", "26-35", "36+"], None, ["18-25", "26-35", "36+"]),
        (["a", "A", "b"], None, ["a", "A", "b"]),
        (["1\xa0200.5", "2", "3'000"], None, [1200.5, 2, 3000]),
        (["0.5", "2", "-1.25"], None, [0.5, 2, -1.25]),
        (["1", "2", "3"], "number", [1, 2, 3]),
        (["0.5", "2", "0.5"], "classes", ["0.5", "2", "0.5"]),
    ],
)
def test_what_labels_mean(table, labels, target, expected):
    text = "x,y\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))
    assert [label for _, label in samples(table(text, target=target))] == expected


def test_categorical_and_ignore(table):
    text = "note,zone,region,y\n,10,NA,a\nhm,2,EU,b\n"
    data = table(text, ignore="note", categorical=["zone", "region"])
    assert samples(data) == [([0, 1, 0, 1], "a"), ([1, 0, 1, 0], "b")]


def test_contexts_and_rows_keep_their_order_around_a_stratified_test_part(table):
    rows = "".join(f"{t},{'may' if t < 40 else 'june'},{'ab'[t % 4 == 0]}\n" for t in range(60))
    data = table("time,month,y\n" + rows, context="month")
    assert data.group_names == ("may", "june")
    assert data.x_train.shape == (48, 1)
    assert (np.diff(data.x_train[:, 0]) > 0).all()
    assert np.array_equal(data.groups_train, data.x_train[:, 0] >= 40)
    assert np.bincount(2 * data.groups_test + data.y_test).tolist() == [6, 2, 3, 1]
    assert sorted([*data.x_train[:, 0], *data.x_test[:, 0]]) == list(range(60))


def test_a_byte_order_mark_is_no_part_of_the_first_name(table):
    assert table("\ufeffkind,x\ncat,1\ndog,2\n", label="kind").class_names == ("cat", "dog")


def test_a_big_table_is_parsed_once(table, monkeypatch):
    monkeypatch.setattr(loading, "MANY_BYTES", 1)
    options = {"label": "length", "context": "colour"}
    table(CLEAN, **options)
    loading._loaded.clear()  # as in another process
    monkeypatch.delattr(loading, "_read_table")
    data = table(CLEAN, **options)
    assert (data.class_names, data.group_names, data.table) == ((), ("red", "café"), True)
    assert [label for _, label in samples(data)] == [-2.5, 1.5, 3.25, 4.75]
    assert sorted(data.groups_test) == [0, 1]


def test_a_table_that_is_edited_while_it_is_read_is_not_cached(table, monkeypatch):
    def edited_first(path, *rest, read=loading._read_table):
        path.write_text("x,y\n1,a\n2,b\n")
        return read(path, *rest)

    monkeypatch.setattr(loading, "MANY_BYTES", 1)
    loading._loaded.clear()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed while"):
        patch.setattr(loading, "_read_table", edited_first)
        table(CLEAN)
    assert samples(table(CLEAN)) == EXPECTED


GAPS = "a,note,b,label\n1,,x,cat\n,,x,dog\n3,,NA,cat\n4,,y,\n5,,y,dog\n?,,y,cat\n7,,x,dog\n"


def test_missing_values_are_counted_or_on_request_dropped(table):
    with pytest.raises(InputError, match=r"row 2 .*in 1 more of its rows.*`missing: drop`"):
        table(GAPS, ignore="note")
    data = table(GAPS, ignore="note", missing="drop")
    assert samples(data) == [([1, 1, 0], "cat"), ([5, 0, 1], "dog"), ([7, 1, 0], "dog")]
    assert data.rows_train.tolist() == data.x_train[:, 0].tolist()
    kept = table(GAPS, ignore="note", categorical="b", missing="drop")
    assert [x[0] for x, _ in samples(kept)] == [1, 3, 5, 7]
    with pytest.raises(InputError, match="data row 7 "):
        table(GAPS.replace("7,", "7 kg,"), ignore="note", missing="drop")
    with pytest.raises(InputError, match="every row lacks a value"):
        table(GAPS, missing="drop")


@pytest.mark.parametrize("last", ["Total,45,49.5", ",45,49.5", "Average:,4.5,4.95", "Sum,,49.5"])
def test_a_last_row_of_totals_is_refused(table, last):
    text = "day,a,target\n" + "".join(f"d{i},{i},{1.1 * i:.1f}\n" for i in range(10))
    assert len(samples(table(text, ignore="day", missing="drop"))) == 10
    with pytest.raises(InputError, match="the last row"):
        table(text + last, ignore="day", missing="drop")


def test_gaps_may_be_kept_but_a_row_needs_its_label(table):
    data = table(GAPS, ignore="note", missing="keep", test_fraction=0)
    nan = np.nan
    expected = [[1, 1, 0], [nan, 1, 0], [3, nan, nan], [5, 0, 1], [nan, 0, 1], [7, 1, 0]]
    np.testing.assert_array_equal(data.x_train, expected)
    assert data.rows_train.tolist() == [1, 2, 3, 5, 6, 7]
    assert describe(data) == (
        "6 rows; 2 features (a, b as text); label 'label': 2 classes (cat, dog); none held out; "
        "1 left out for lack of 'label'; 3 gaps kept"
    )


def test_columns_tell_their_names_and_categories(table):
    data = table(CLEAN)
    assert data.columns == (("length", (), 0), ("weight", (), 0), ("colour", ("café", "red"), 0))
    assert data.target.name == "species"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;z;y\n1.200;0.5;a\n2.125;1.25;b\n", [1.2, 2.125]),
        ("x;z;y\n1,200;0,5;a\n950;1,25;b\n", [1.2, 950]),
        ("x,y\n1.200,a\n2.125,b\n", [1.2, 2.125]),
        ("x;y\n1.265,5;a\n1.200;b\n", [1265.5, 1200]),
        ('x,y\n"1,265.5",a\n"1,200",b\n', [1265.5, 1200]),
        ("x,y\n1.125,a\n950,b\n", [1.125, 950]),
    ],
)
def test_a_mark_that_has_one_meaning_is_not_asked_about(table, text, expected):
    assert table(text).x_train[:, 0].tolist() == pytest.approx(expected)


KINDS = {
    "text": lambda i: "ab"[i % 2],
    "flag": lambda i: i // 2 % 2,
    "count": lambda i: 1 + i % 5,
    "date": lambda i: f"2031-03-{1 + i % 3:02}",
    "amount": lambda i: 0.25 + i * 7 % 19,
}


@pytest.mark.parametrize(
    ("kinds", "rival"),
    [
        ("text count count", "c0"),
        ("text amount text", "c0"),
        ("count amount amount", "c0"),
        ("amount flag amount", "c1"),
        ("amount text count", "c1"),
        ("amount amount date", "c0"),
        ("amount amount amount", None),
        ("count text text", None),
        ("count text flag", None),
        ("amount flag count", None),
    ],
)
def test_the_last_column_is_the_label_unless_another_is_as_likely(table, kinds, rival):
    rows = [",".join(str(KINDS[kind](i)) for kind in kinds.split()) for i in range(20)]
    text = "\n".join(["c0,c1,c2", *rows])
    if rival:
        with pytest.raises(InputError, match=f"may be the column 'c2' or '{rival}'.*`label`"):
            table(text)
    else:
        assert table(text).target.name == "c2"


def test_two_columns_named_like_a_label_are_asked_about(table):
    with pytest.raises(InputError, match="'class' or 'target'"):
        table("class,x,target\n1,0.5,a\n2,1.5,b\n")


def clock(values):
    return "a,label\n" + "".join(f"{value:.3f},{value + 0.5:.3f}\n" for value in values)


def test_a_large_offset_is_taken_off_so_that_differences_survive(table):
    small = np.array([3.125, -1.5, 0.25, 8])
    data = table(clock(1.7e9 + small), test_fraction=0)
    assert (data.columns[0].offset, data.target.offset) == (1.7e9, 1.7e9)
    assert (data.x_train[:, 0].tolist(), data.y_train.tolist()) == ([*small], [*small + 0.5])
    assert "1,700,000,000 taken off 'a'" in describe(data)


@pytest.mark.parametrize("early", [[1.7e9 + 1, 1.7e9 + 2.5], [1, 2.5], [4294967295, 2.5]])
@pytest.mark.parametrize("late", [0, 5e12])
def test_later_rows_do_not_change_earlier_ones(table, early, late):
    alone = table(clock(early), test_fraction=0).x_train
    assert alone[0] != alone[1]
    longer = table(clock([*early, *(late + np.arange(50))]), test_fraction=0)
    assert np.array_equal(longer.x_train[:2], alone)
    blurred = late or early[1] > 1e9
    assert ("'a' changes by less than float32" in describe(longer)) == bool(blurred)
