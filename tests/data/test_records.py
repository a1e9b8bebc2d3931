"""What a table holds is found unasked, and each column of records is read as what it is."""

import numpy as np
import pandas as pd
import pytest

import smisum
from smisum import InputError
from smisum.data.columns import Roles
from smisum.data.outside import read_outside
from smisum.data.source import Source

SIZE = 60
_random = np.random.default_rng(1)
DAYS = pd.Series(pd.to_datetime(_random.integers(19_000, 20_000, SIZE) * 86_400, unit="s"))
PEOPLE = pd.DataFrame(
    {
        "id": [f"p{row}" for row in range(SIZE)],
        "age": np.where(np.arange(SIZE) % 7 == 3, np.nan, _random.integers(18, 80, SIZE)),
        "income": _random.lognormal(8, 1, SIZE).round(2),
        "town": _random.choice(["Oslo", "Bergen", "Bodø", None], SIZE),
        "member": _random.random(SIZE) < 0.4,
        "joined": DAYS,
        "email": [f"p{row}@example.org" for row in range(SIZE)],
        "remark": [f"called on day {row}" for row in range(SIZE)],
        "label": _random.choice(["a", "b"], SIZE),
    }
)
USED = ["age", "income", "town", "member", "joined"]
TOWNS = ["Bergen", "Bodø", "Oslo"]
EXPECTED = np.column_stack(
    [
        PEOPLE[["age", "income"]],
        PEOPLE["town"].map({town: code for code, town in enumerate(TOWNS)}).astype(float),
        PEOPLE["member"],
        (DAYS - pd.Timestamp(0)).dt.total_seconds(),
    ]
)
SENTENCES = [
    f"{start} {end}"
    for start in ("where is my new card", "please refund that payment", "the rate was wrong")
    for end in ("today", "again", "this week", "as before", "for me", "at last", "now")
]


def written(column, form):
    return PEOPLE.assign(**{column: PEOPLE[column].map(form)}).to_csv(index=False)


FORMS = {
    "CSV": PEOPLE.to_csv(index=False),
    "NA for a gap": PEOPLE.to_csv(na_rep="NA"),
    "a question mark for a gap": PEOPLE.to_csv(na_rep="?")
    .replace(",?,True", ",,True")
    .replace(",?,False", ",,False"),
    "European": PEOPLE.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "day first": PEOPLE.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": PEOPLE.to_csv(index=False, date_format="%m/%d/%y 0:00"),
    "month names": PEOPLE.to_csv(index=False, date_format="%b %d, %Y"),
    "a time zone": PEOPLE.to_csv(index=False, date_format="%Y-%m-%dT01:00:00+01:00"),
    "dollars": written("income", "${:,.2f}".format),
    "euros": written("income", lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,"))),
    "grouped by spaces": written("income", lambda x: f"{x:,.2f}".replace(",", "\xa0")),
    "padded categories": written("town", lambda x: f" {x} " if isinstance(x, str) else x),
    "Parquet": PEOPLE.to_parquet(),
    "Parquet, categorical": PEOPLE.astype({"town": "category", "age": "Int64"}).to_parquet(),
    "JSON Lines": PEOPLE.to_json(orient="records", lines=True, date_format="iso"),
    "JSON by columns": PEOPLE.to_json(date_format="iso"),
    "JSON, split": PEOPLE.to_json(orient="split", date_format="iso"),
    "JSON, wrapped": '{"count": 60, "data": '
    + PEOPLE.to_json(orient="records", date_format="iso", indent=2)
    + "}",
    "JSON with NaN": PEOPLE.to_json(orient="records", lines=True, date_format="iso").replace(
        "null", "NaN"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_numbers_categories_booleans_and_dates_are_features_in_every_form(read, form):
    collection = read(FORMS[form])
    assert (collection.kind, collection.feature_names) == ("records", USED)
    assert collection.categories == [None, None, TOWNS, None, None]
    np.testing.assert_allclose(collection.features, EXPECTED, rtol=1e-12)


def test_a_run_says_which_columns_it_used_and_replays(cli):
    PEOPLE.to_csv("people.csv", index=False)
    said = cli("select", "people.csv", "-k", 5, "--per", "member", "-o", "result.json").stderr
    assert said.splitlines()[0] == (
        "note: Used as records: age, income, town, joined. "
        "Left out: id, member, email, remark, label."
    )
    again = smisum.select(spec="result.json")
    assert again.spec["columns"]["kind"] == "records"
    assert again == smisum.select("people.csv", budget=5, per="member")


@pytest.mark.parametrize(
    "command",
    [
        "sample people.csv -k 2",
        "match people.csv people.csv -k 2",
        "evaluate people.csv --selection picks.txt",
        "measure people.csv --set sets.A.indices=1 f(A)",
        "batch people.csv -k 2 -o out",
        "compare people.csv -k 2 -o out",
    ],
)
def test_every_command_says_so(cli, folder, command):
    PEOPLE.to_csv("people.csv", index=False)
    (folder / "picks.txt").write_text("p1\n")
    assert "Used as records: age, income" in cli(*command.split(), "--ignore", "town").stderr


def test_an_ignored_column_is_left_out_and_must_exist(read):
    assert read(PEOPLE, ignore=["Town", "joined"]).feature_names == ["age", "income", "member"]
    with pytest.raises(InputError, match="Did you mean 'town'"):
        read(PEOPLE, ignore=["towns"])


def test_a_listed_column_is_used_whatever_it_holds(read):
    assert len(read(PEOPLE, features=["age", "email"]).categories[1]) == SIZE


@pytest.mark.parametrize(
    ("fractional", "whole", "kind"),
    [(15, 48, "records"), (16, 0, "embeddings"), (0, 64, "embeddings")],
)
def test_many_numeric_columns_are_embeddings(read, random, fractional, whole, kind):
    numbers = np.c_[random.random((SIZE, fractional)), random.integers(0, 9, (SIZE, whole))]
    collection = read(pd.DataFrame(numbers).add_prefix("f").assign(town=PEOPLE["town"]))
    assert (collection.kind, "town" in collection.feature_names) == (kind, kind == "records")


def test_a_gap_in_embeddings_names_the_way_to_records(read, random):
    table = pd.DataFrame(random.random((SIZE, 20))).add_prefix("f")
    table.loc[7, "f3"] = None
    with pytest.raises(InputError, match=r"row 7, column 'f3' is empty.*columns\.kind: records"):
        read(table)
    assert np.argwhere(np.isnan(read(table, kind="records").features)).tolist() == [[7, 3]]
    assert len(smisum.select(table.to_numpy(), budget=3, kind="records").indices) == 3


def test_complete_numbers_are_compared_as_an_array_is(random):
    values = random.normal(size=(SIZE, 4)) * [1, 10, 1000, 1]
    assert (
        smisum.select(pd.DataFrame(values), budget=5).gains == smisum.select(values, budget=5).gains
    )


@pytest.mark.parametrize("width", [2, 20])
@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("CustomerNumber", np.arange(1, SIZE + 1), False),
        ("n", np.arange(SIZE) + 1000.0, False),
        ("shuffled", _random.permutation(SIZE), False),
        ("order_id", _random.choice(10**6, SIZE, replace=False), False),
        ("paid", _random.choice(10**6, SIZE, replace=False), True),
        ("seconds", 1_700_000_000 + 60 * np.arange(SIZE), True),
        ("weekend", np.arange(SIZE) % 2, True),
    ],
)
def test_a_column_that_only_numbers_the_rows_is_no_feature(
    read, random, width, name, values, is_feature
):
    table = pd.DataFrame(random.random((SIZE, width))).add_prefix("f").assign(**{name: values})
    assert (name in read(table).feature_names) == is_feature


def test_a_stray_column_does_not_outweigh_a_numbered_series(read, random):
    table = pd.DataFrame(random.normal(size=(SIZE, 20)) / 5).add_prefix("e")
    collection = read(table.assign(stars=np.arange(SIZE) % 5 + 1))
    assert collection.feature_names == [*table]
    assert collection.notes[0].endswith("Left out: stars.")


def test_several_rankings_are_features(read, random):
    table = pd.DataFrame({name: random.permutation(SIZE) for name in ("maths", "sport")})
    assert read(table.assign(age=PEOPLE["age"])).feature_names == ["maths", "sport", "age"]


def test_an_id_of_repeated_measurements_names_no_row_and_still_bars_its_owner(read):
    visits = PEOPLE.assign(id=[f"p{row // 3}" for row in range(SIZE)])
    assert read(visits).ids is None
    private = visits[:1].assign(income=1, age=99)
    result = smisum.select("data.csv", budget=SIZE, private=private, lookalikes="allow")
    assert sorted(result.indices) == [*range(3, SIZE)]


def test_a_matrix_keeps_a_column_that_counts_up(folder):
    places = np.arange(6)
    pd.DataFrame(abs(places[:, None] - places), columns=[*"abcdef"]).to_csv("d.csv", index=False)
    assert smisum.select("d.csv", budget=1, similarity="distances").indices == [2]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12%", "0.5%", "100%"], [0.12, 0.005, 1]),
        (["12,345", "987", "1,000"], [12345, 987, 1000]),
        (["1,234,567", "2,000", "-3,000"], [1234567, 2000, -3000]),
        (["($3.20)", "$4", "-$1,000"], [-3.2, 4, -1000]),
        (["−2.5", "3.5-", "1e3"], [-2.5, -3.5, 1000]),
        (["TRUE", "false", "-"], [1, 0, np.nan]),
    ],
)
def test_numbers_are_read_as_people_dress_them(read, cells, values):
    collection = read(pd.DataFrame({"x": cells, "y": [0.5, 1.5, 0.25]}))
    np.testing.assert_allclose(collection.features[:, 0], values)


def test_a_stray_word_is_an_error_and_codes_are_categories(read):
    table = pd.DataFrame({"children": ["0", "1", "2"] * 20, "income": PEOPLE["income"]})
    table.loc[4, "children"] = "tow"
    with pytest.raises(InputError, match="row 4, column 'children' is 'tow'"):
        read(table)
    table.loc[4:9, "children"] = "3+"
    assert read(table).categories[0] == ["0", "1", "2", "3+"]


def test_dates_that_could_be_read_two_ways_are_refused_if_that_matters(read):
    with pytest.raises(InputError, match="could begin with the day or the month"):
        read("day,x\n01/02/2024,1.5\n02/01/2024,2.5\n03/04/2024,1\n")
    monthly = read("day,x\n01/02/2024,1.5\n01/11/2023,2.5\n01/03/2024,1\n")
    assert monthly.features[:, 0].argsort().tolist() == [1, 0, 2]
    with pytest.raises(InputError, match="row 1, column 'day' is '2024-02-30', not a date"):
        read("day,x\n2024-02-01,1.5\n2024-02-30,2.5\n2024-03-01,1\n")


@pytest.mark.parametrize(
    ("cells", "steps"),
    [
        (["9:30", "10:00:30", "23:59"], [1830, 50_310]),
        (["0 days 01:00:00", "1 days 00:00:00", "2 days 00:00:01"], [82_800, 86_401]),
        (["Jan 2010", "Feb 2010", "Mar 2010"], [31 * 86_400, 28 * 86_400]),
    ],
)
def test_times_of_day_durations_and_months_are_dates(read, cells, steps):
    assert (
        np.diff(read(pd.DataFrame({"t": cells, "x": [4, 1, 2]})).features[:, 0]).tolist() == steps
    )


def test_ranges_that_look_like_times_are_categories(read):
    table = pd.DataFrame({"lines": ["1:5", "6:10", "11:15"] * 4, "x": np.arange(12) ** 2})
    assert read(table).categories == [["11:15", "1:5", "6:10"], None]


def test_a_category_with_many_values_takes_one_column(read, random):
    shops = random.integers(0, 20_000, 30_000)
    collection = read(pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "x": shops / 7}))
    assert collection.features.shape == (30_000, 2)
    assert len(collection.categories[0]) == len(set(shops))


def test_outside_items_are_encoded_as_the_collection_was(read, folder):
    collection = read(FORMS["day first"])
    (folder / "q.csv").write_text(
        "JOINED,member,extra,town,income,age\n02/01/1970,1,x,oslo ,,30\n,0,y,Alta,5,NA\n"
    )
    items = read_outside(Source("query", folder / "q.csv"), collection, Roles())
    np.testing.assert_equal(items.features, [[30, np.nan, 2, 1, 86_400], [np.nan, 5, 3, 0, np.nan]])
    for data in PEOPLE[["age", "town"]], EXPECTED[:3]:
        with pytest.raises(InputError, match="lacks the feature columns"):
            read_outside(Source("query", data=data), collection, Roles())


@pytest.mark.parametrize("form", ["CSV", "European", "Parquet, categorical", "JSON Lines"])
def test_a_private_record_is_barred_from_a_file_in_any_form(read, form):
    read(FORMS[form])
    private = {"features": PEOPLE.drop(columns="id")[2:5], "lookalikes": "allow"}
    picks = smisum.select("data.csv", budget=SIZE, private=private).indices
    assert set(range(SIZE)) - set(picks) == {2, 3, 4}


@pytest.mark.parametrize(
    ("column", "ours", "theirs"),
    [
        ("zip", ["007", "010", "007", "010"], 7),
        ("sum", ["1.234 €", "2,50 €", "3,75 €", "8,10 €"], "1.234 €"),
        (
            "at",
            [f"2024-01-0{day}T10:00:00.1234567" for day in range(1, 5)],
            "2024-01-01 10:00:00.123",
        ),
    ],
)
def test_a_private_record_is_barred_as_another_program_saved_it(folder, column, ours, theirs):
    table = pd.DataFrame({column: ours * 5, "kind": [*"ab"] * 10, "x": np.arange(20) ** 2})
    table.to_json("all.jsonl", orient="records", lines=True)
    table[:1].assign(**{column: theirs}).to_json("one.jsonl", orient="records", lines=True)
    result = smisum.select("all.jsonl", budget=20, private="one.jsonl", lookalikes="allow")
    assert sorted(result.indices) == [*range(1, 20)]


def test_the_first_line_of_private_texts_is_no_header(folder):
    pd.DataFrame({"text": ["Rebate", *SENTENCES]}).to_csv("all.csv", index=False)
    (folder / "private.txt").write_text(f"Rebate\n{SENTENCES[0]}\n")
    result = smisum.select("all.csv", budget=30, private="private.txt", lookalikes="allow")
    assert sorted(result.indices) == [*range(2, 22)]


def test_a_conversation_is_a_text():
    chats = [[{"role": "user", "content": text}] for text in SENTENCES]
    result = smisum.select(pd.DataFrame({"messages": chats, "turns": 1}), budget=3)
    assert sorted(row // 7 for row in result.indices) == [0, 1, 2]


def test_one_stray_number_does_not_decide_a_table_of_text(random):
    table = pd.DataFrame({"question": SENTENCES, "tokens": random.integers(5, 90, len(SENTENCES))})
    result = smisum.select(table, budget=3)
    assert result.notes == ["Used the words in question. Left out: tokens."]
    assert sorted(index // 7 for index in result.indices) == [0, 1, 2]
    assert result.indices == smisum.select(SENTENCES, budget=3).indices
    assert smisum.select(table, spec=result.spec) == result


def test_a_column_of_text_can_be_named(cli):
    PEOPLE.to_csv("people.csv", index=False)
    assert "the words in remark" in cli("select", "people.csv", "-k", 2, "--text", "Remark").stderr


def test_texts_go_with_a_query_and_a_private_copy_in_any_case_or_spacing():
    query, secret = (
        pd.DataFrame({"q": ["A refund!"]}),
        pd.DataFrame({"q": [f" {SENTENCES[3].upper()}"]}),
    )
    assert smisum.select(SENTENCES, budget=1, query=query).indices[0] // 7 == 1
    assert 3 not in smisum.select(SENTENCES, budget=21, private=secret).indices


def test_text_without_spaces_is_compared_by_its_characters():
    texts = ["今天天气很好", "今天天气不好", "明天天气很好", "我的银行卡丢了", "银行卡在哪里"]
    assert sorted(index > 2 for index in smisum.select(texts, budget=2).indices) == [False, True]
