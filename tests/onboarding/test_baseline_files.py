"""Files as people save them give the clean file's baseline, or a message that names the cause."""

import gzip
import json
import re

import pytest

from tests.support.product import Product
from tests.support.tables import model

CLEAN = """\
km,item_count,carrier,zip,express,predicted
1234.5,1,Zügig,01067,true,2.5
12.25,1200,NA,10115,false,1.75
-0.5,3,"Post, North",01067,false,4.125
,2,NA,007,true,3.5
"""
HEADER, ROWS = CLEAN.split("\n", 1)
SEMICOLONS = re.sub(",(?! )", ";", CLEAN)
DECIMAL_COMMAS = SEMICOLONS.replace(".", ",")


@pytest.fixture
def product(tmp_path, sqlite_url):
    features = ["km", "item_count", "carrier", "zip", "express"]
    return Product(tmp_path, sqlite_url, model(features=features))


def stored(product, content, *words, name="training.csv", status=0):
    """The baseline, or the error."""
    file = product.folder / name
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    result = product.run("baseline", "m", "--file", file, *words, status=status)
    if status:
        return result.stderr
    [baseline] = json.loads(product.run("baseline", "export", "m").stdout)["versions"].values()
    return baseline | {"origin": ""}


def test_the_clean_file(product):
    features = stored(product, CLEAN)["features"]
    assert [features["km"][key] for key in ("low", "high", "missing")] == [-0.5, 1234.5, 1]
    assert features["carrier"]["categories"] == {"NA": 2, "Post, North": 1, "Zügig": 1}
    assert features["zip"]["categories"] == {"01067": 2, "007": 1, "10115": 1}
    assert features["express"]["categories"] == {"false": 2, "true": 2}


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "decimal commas": DECIMAL_COMMAS,
    "thousands points": DECIMAL_COMMAS.replace("1234", "1.234").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "byte order mark": "\ufeff" + CLEAN,
    "title": "Training rows\nExported,today,,,,\n\n" + CLEAN,
    "empty rows": f"{HEADER}\n\n,,,,,\n  \n{ROWS},,,,,\n\n",
    "letter case": HEADER.upper().replace("_", " ") + "\n" + ROWS.replace("true", "True"),
    "line ends": CLEAN.replace("\n", "\r\n", 3),
    "padding": SEMICOLONS.replace('"', "").replace(";", " ; "),
    "R's missing value": CLEAN.replace("\n,2", "\nNA,2"),
    "minus sign": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_same_baseline(product, name):
    assert stored(product, SAME[name]) == stored(product, CLEAN)


def test_other_encodings_and_gzip(product):
    clean = stored(product, CLEAN)
    assert stored(product, gzip.compress(CLEAN.encode()), name="[all].csv.gz") == clean
    for encoding in ("cp1252", "utf-16"):
        assert "--encoding" in stored(product, CLEAN.encode(encoding), status=2)
        assert stored(product, CLEAN.encode(encoding), "--encoding", encoding) == clean


REFUSED = {
    "km holds 'about 12'": CLEAN.replace("12.25", "about 12"),
    "km holds '9 km'": re.sub(r"(?m)^[-\d.]+,", "9 km,", CLEAN),
    "km holds '12,25'": CLEAN.replace("12.25", '"12,25"'),
    "predicted holds '#DIV/0!'": CLEAN.replace("1.75", "#DIV/0!"),
    "km holds 'x'": CLEAN + ROWS * 8000 + "x,1,a,1,true,1\n",
    "the total of km": CLEAN + "1246.25,1206,Total,,,11.875\n",
    "the row '5,1' does not have": CLEAN + "5,1",
    "does not have the header's 6 cells": CLEAN.replace('"', ""),
    "line 6 has too many cells": CLEAN + "1,2,3,4,5,6,7,8,9\n",
    "quote": CLEAN.replace('North"', "North"),
    "no column item_count; rename 'items_count'": CLEAN.replace("item_", "items_"),
    "2 columns called km": CLEAN.replace("predicted", "km"),
    "has no rows": HEADER,
    "is empty": "",
}


@pytest.mark.parametrize("message", REFUSED)
def test_is_refused_with_the_cause(product, message):
    assert message in stored(product, REFUSED[message], status=2)
    assert "No baseline" in product.run("baseline", "list").stderr


@pytest.mark.parametrize(
    ("text", "fraction", "thousands"), [("1.234", ".", ","), ("1,234", ",", ".")]
)
def test_an_ambiguous_number_needs_the_decimal_mark(product, text, fraction, thousands):
    content, partly = f"km;item_count\n{text};1\n1;2\n", "--skip-missing"
    assert f"{text!r}, which may be" in stored(product, content, partly, status=2)
    for mark, high in ((fraction, 1.234), (thousands, 1234)):
        assert stored(product, content, partly, "--decimal", mark)["features"]["km"]["high"] == high


def test_too_many_categories(product):
    content = "carrier\n" + "".join(f"c{n}\n" for n in range(100_001))
    assert "limit of 100,000 categories" in stored(product, content, "--skip-missing", status=2)


def test_a_damaged_parquet_file(product):
    assert "cannot read a.parquet" in stored(product, CLEAN, name="a.parquet", status=2)
