"""Tests the filters of the LangChain vector store."""

import datetime
import math

import nearwell
import pytest
from framework_data import HOSTILE_STRINGS
from nearwell.langchain import NearwellVectorStore
from test_langchain import WordCounts, find_ids


@pytest.fixture(scope="module")
def filter_store(server):
    metadatas = {
        "a": {"year": 2020, "tags": ["x", "y"], "day": "2024-03-01", "by": {"name": "Ann"}},
        "b": {"year": 2021.0, "tags": ["y"], "day": datetime.date(2024, 4, 1), "draft": True},
        "c": {"year": None, "tags": [], "by.name": "Ann", "size": 2**60},
        "d": {"tags": "y", "size": 2**60 + 1},
    }
    store = NearwellVectorStore(WordCounts(), "langchain-filters", address=server.address)
    store.add_texts(list(metadatas), list(metadatas.values()), ids=list(metadatas))
    return store


@pytest.mark.parametrize(
    ("filter", "expected"),
    [
        ({}, "abcd"),
        ({"year": 2021}, "b"),
        ({"year": "2021"}, ""),
        ({"year": None}, "cd"),
        ({"Year": 2021}, ""),
        ({"Year": {"$gt": 0}}, ""),
        ({"year": {"$ne": 2020}}, "bcd"),
        ({"year": {"$ne": "2020"}}, "abcd"),
        ({"year": {"$in": ["x", 2020, True, None]}}, "acd"),
        ({"year": {"$in": []}}, ""),
        ({"year": {"$nin": [2020, "x"]}}, "bcd"),
        ({"year": {"$gt": 2020, "$lte": math.inf}}, "b"),
        ({"year": {"$between": [2019, 2020]}}, "a"),
        ({"year": {"$exists": False}}, "cd"),
        ({"draft": 1}, ""),
        ({"draft": True, "year": 2021}, "b"),
        ({"tags": "y"}, "abd"),
        ({"tags": ["y"]}, "b"),
        ({"tags": ["y", "x"]}, ""),
        ({"tags": []}, "c"),
        ({"day": {"$gte": datetime.datetime(2024, 3, 2)}}, "b"),
        ({"day": {"$in": ["03/01/2024", "2024-03-01"]}}, "a"),
        ({"size": 2**60 + 1}, "d"),
        ({"by.name": {"$contains": "nn"}}, "a"),
        ({"by": {"name": "Ann"}}, "a"),
        ({("by.name",): "Ann"}, "c"),
        ({"$or": [{"year": "x"}, {"$and": [{"tags": "y"}, {"$not": {"tags": "x"}}]}]}, "bd"),
        ({"$or": []}, ""),
    ],
    ids=str,
)
def test_filter_matches(filter_store, filter, expected):
    assert find_ids(filter_store, filter) == list(expected)


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ({"year": {"$regex": "2"}}, r"unsupported operator '\$regex'"),
        ({"$nor": []}, r"unsupported operator '\$nor'"),
        ({"year": {"$in": "2020"}}, "needs a list"),
        ({"year": {"$between": [1]}}, "two bounds"),
        ({"year": {"$exists": "no"}}, "True or False"),
        ({"year": {"$gt": [1]}}, "needs a string, a number or a date"),
        ({"year": {"$gt": "2020"}}, "year has only numbers"),
        ({"year": object()}, "unsupported type object"),
        ({"year": {"$in": list(range(20_000))}}, "the limit is 65536"),
        ({1: 1}, "not a string"),
        ("year = 2020", "expected a dict"),
    ],
)
def test_bad_filter_is_refused(filter_store, filter, message):
    with pytest.raises(nearwell.InvalidArgument, match=message):
        find_ids(filter_store, filter)


def test_hostile_keys_and_values_stay_text(location):
    store = NearwellVectorStore(WordCounts(), **location)
    metadatas = [{text: text} for text in HOSTILE_STRINGS]
    ids = store.add_texts(["wing"] * len(metadatas), metadatas)
    assert [document.metadata for document in store.get_by_ids(ids)] == metadatas
    for item_id, filter in zip(ids, metadatas, strict=True):
        assert find_ids(store, filter) == [item_id]
