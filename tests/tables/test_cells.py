"""Times and numbers, one cell at a time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motejury_node.errors import UserError
from motejury_node.tables import NumberParser, TimeParser, iso_time


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-13T14:30:00Z",
        " 2024-03-13 14:30 ",
        "2024-03-13T16:30:00+02:00",
        "2024-03-13 09:30:00 -0500",
        "2024-03-13 14:30:00 UTC",
        "2024-03-13 14.30",
        "2024/3/13 2:30 PM",
        "13.03.2024 14:30:00,0",
        "13/03/24 14:30",
        "3/13/2024 2:30:00 p.m.",
        "13-Mar-2024 14:30",
        "March 13, 2024 at 2:30 pm",
        "Wed, 13 Mar 2024 14:30:00 GMT",
        "20240313143000",
        "202403131430",
        "20240313T143000Z",
        "1710340200",
        "1710340200.0",
        "1710340200000",
        "1710340200000000",
        "1710340200000000000",
    ],
)
def test_spellings_of_one_time(text):
    assert iso_time(TimeParser().parse(text)) == "2024-03-13T14:30:00Z"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({}, "2024-03-13 24:00", "2024-03-14T00:00:00Z"),
        ({}, "3/13/2024 12:05 AM", "2024-03-13T00:05:00Z"),
        ({}, "01.02.2024", "2024-02-01T00:00:00Z"),
        ({}, "2024-03-13 00:00:01.25", "2024-03-13T00:00:01.250Z"),
        ({"date_order": "month-first"}, "01/02/2024", "2024-01-02T00:00:00Z"),
        ({"timezone": "Europe/Paris"}, "2024-07-01 12:00", "2024-07-01T10:00:00Z"),
        ({"timezone": "Europe/Paris"}, "2024-07-01 12:00 CEST", "2024-07-01T10:00:00Z"),
        ({"timezone": "Europe/Paris"}, "2024-07-01T12:00Z", "2024-07-01T12:00:00Z"),
        ({"timezone": "-07:00"}, "2024-07-01 12:00", "2024-07-01T19:00:00Z"),
        ({"time_format": "excel"}, "45364.75", "2024-03-13T18:00:00Z"),
        ({"time_format": "ms"}, "1500", "1970-01-01T00:00:01.500Z"),
        ({"time_format": "%Y-%j %H%M"}, "2024-073 1430", "2024-03-13T14:30:00Z"),
    ],
)
def test_times_that_need_care(options, text, expected):
    assert iso_time(TimeParser(**options).parse(text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "--date-order"),
        ("24-03-13 10:00", "--time-format"),
        ("2024-02-30", "cannot read"),
        ("2024-03-13 25:00", "cannot read"),
        ("2024-03-13 10:00 CST", "--timezone"),
        ("1.71034E+12", "rounded"),
        ("9999-01-01", "outside the years"),
        ("", "missing"),
    ],
)
def test_unreadable_times_name_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        TimeParser().parse(text)


@pytest.mark.parametrize("options", [{"timezone": "Paris"}, {"timezone": "Europe"}, {"time_format": "iso"}])
def test_bad_time_options(options):
    with pytest.raises(UserError, match="unknown"):
        TimeParser(**options)


@given(st.integers(-2 * 10**12, 7 * 10**12))
def test_a_written_time_reads_back(milliseconds):
    text, parser = iso_time(milliseconds / 1000), TimeParser()
    assert [parser.parse(text)] == parser.parse_iso([text]) == parser.parse_iso([text[:-1]]) == [milliseconds / 1000]


@pytest.mark.parametrize(
    ("decimal", "text", "expected"),
    [
        (None, " -1.5e2 ", -150),
        (None, "−1,5", -1.5),
        (None, "1,234.5", 1234.5),
        (None, "1.234,5", 1234.5),
        (None, "1 234,5", 1234.5),
        (None, "0,125", 0.125),
        (None, "21.5 °C", 21.5),
        (None, "45%", 45),
        (None, "1.234", 1.234),
        (",", "1.234", 1234),
        (",", "1,234", 1.234),
        (",", "21.5", 21.5),
        (".", "1,234", 1234),
    ],
)
def test_spellings_of_numbers(decimal, text, expected):
    parser = NumberParser(decimal)
    assert [parser.parse(text)] == parser.parse_all([text]) == [expected]


@pytest.mark.parametrize("text", ["", " ", "NA", "null", "#N/A", "NaN", "inf", "-", "1e999", "gone", "-99.0"])
def test_missing_values(text):
    parser = NumberParser(missing=["Gone", "-99"])
    assert math.isnan(parser.parse(text))
    assert math.isnan(parser.parse_all([text])[0])


@pytest.mark.parametrize(("text", "cause"), [("1,234", "--decimal"), ("1_0", "not a number"), ("1.2.3", "not a num")])
def test_unreadable_numbers_name_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        NumberParser().parse(text)


@given(st.text("0123456789.,:-+/ eETZapm_%²٣", max_size=24))
def test_any_cell_is_read_or_refused(text):
    for parser in (TimeParser(), TimeParser("Europe/Paris"), NumberParser(), NumberParser(",")):
        try:
            assert not math.isinf(parser.parse(text))
        except UserError as error:
            assert str(error)
