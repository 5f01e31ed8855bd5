import gzip
import io
import os
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from loading import contents, edges, saved

from gasworks import datasets
from gasworks.datasets import limits
from gasworks.errors import InputError

PAIRS = [(1, 2), (2, 3)]
NAMES = [("ann", "bob"), ("bob", "cy")]
WEIGHTED = [(1, 2, 0.5), (2, 3, 2.0)]

MEANINGS = {
    "no last line end": ("1\t2\n2\t3", PAIRS),
    "a blank at the very end": ("ann,bob\nbob,cy ", NAMES),
    "bare CR": ("1 2\r2 3\r", PAIRS),
    "padding": ("  1   2 \r\n\r\n\t2\t 3\xa0\n", PAIRS),
    "padded commas": ("1 , 2\n2,\t3\n", PAIRS),
    "two colons": ("a:b::c::5\nc::d::4\n", [("a:b", "c"), ("c", "d")]),
    "comments": ("# a b\n%c\n1 2\n#\n#one two three\n2 3\n% end", PAIRS),
    "comment with a quote": ('1,2\n#note,"so,so\n2,3\n', PAIRS),
    "many comments": ("# so on and so forth\n" * 9000 + "1,2\n2,3\n", PAIRS),
    "marked header": ("#src\tdst\n1\t2\n2\t3\n", PAIRS),
    "hashtags": ("#a\t#b\n# no\n%c\t#a\n", [("#a", "#b"), ("%c", "#a")]),
    "empty cells": (",,\n1,2,\n,,\n2,3,,\n", PAIRS),
    "empty first column": (",from,to\n,1,2\n,2,3\n", PAIRS),
    "row numbers": (",a,b\n0,1,2\n1,2,3\n", PAIRS),
    "text above numbers": ("caller,callee,day\nann,bob,2024-01-05\nbob,cy,2024-01-06\n", NAMES),
    "usual names": ("\ufeffTo_ID|note|From ID\nbob|x|ann\ncy||bob\n", NAMES),
    "usual words as ids": (
        "to,be\nbe,from\nfrom,to\n",
        [("to", "be"), ("be", "from"), ("from", "to")],
    ),
    "an id that recurs": ("ann,bob,n/a\nbob,cy,3\n", NAMES),
    "title": ("Calls, by day\nsource,target\nann,bob\nbob,cy\n", NAMES),
    "padded title": ("Calls;;\n;;\na;b;c\n1;2;3\n2;3;4\n", PAIRS),
    "title among blanks": ("Our small graph\nfrom to\n1 2\n2 3\n", PAIRS),
    "a pair of names": ("to_city,fromCity\nbob,ann\ncy,bob\n", NAMES),
    "one usual name": ("node1,node2,source\n1,2,web\n2,3,web\n", PAIRS),
    "ratings": ("date,rating,isbn,userId\n2020-01-01,5,2,1\n2020-01-02,4,3,2\n", PAIRS),
    "arrows": ("ann -> bob\nbob -> cy\n", NAMES),
    "IPv6": ("fe80::1 fe80::2\n", [("fe80::1", "fe80::2")]),
    "commas in names": ("Ash, J|Elm, K\n", [("Ash, J", "Elm, K")]),
    "double tabs": ("1\t\t2\n2\t\t3\n", PAIRS),
    "thousands": ("a;b;weight\n1;2;3.000\n2;3;1.250,5\n", [(1, 2, 3000), (2, 3, 1250.5)]),
    "three decimals": ("a b weight\n1 2 1,125\n2 3 2,375\n", [(1, 2, 1.125), (2, 3, 2.375)]),
    "Excel's hint": ("sep=;\r\nsource;target\r\n1;2\r\n2;3\r\n", PAIRS),
    "joined files": ("\ufeffsource,target\n1,2\n\ufeffsource,target\n2,3\n", PAIRS),
    "a space among tabs": ("1\t2\n" * 200 + "2 3\n", [(1, 2)] * 200 + [(2, 3)]),
    "decimal commas": ("a b weight\n1 2 0,5\n2 3 2,0\n", WEIGHTED),
    "decimal commas unasked": ("ann;bob;0,5\nbob;cy;1,5\n", NAMES),
    "quoted numbers": ('"weight","src","dst"\n"0.5","1","2"\n"2e0","2","3"\n', WEIGHTED),
    "NetworkX's attributes": ("1 2 {'a': 1, 'b': 2}\n2 3 {'a': 3, 'b': 4}\n", PAIRS),
    "quotes": ('"a, b" "c ""d"""\n"a, b" e\n', [("a, b", 'c "d"'), ("a, b", "e")]),
    "stray quotes": ('"Al" Y\t5" nail\n', [('"Al" Y', '5" nail')]),
    "line ends in quotes": ('from,to\n"a\r\n# b",c\\n\n', [("a\r\n# b", "c\\n")]),
    "64 bits": (f"1 {2**64 - 1}\n{2**63} 1\n", [(1, 2**64 - 1), (2**63, 1)]),
    "past 64 bits": (f"1 {2**64 + 1}\n", [("1", str(2**64 + 1))]),
    "signs": (f"-1 {-(2**63)}\n0 -1\n", [(-1, -(2**63)), (0, -1)]),
    "mixed directions": (
        "Source,Target,Type\n1,2,Undirected\n2,3,Directed\n",
        [(1, 2), (2, 1), (2, 3)],
    ),
    "a time before the ids": ("at,who,whom\n4/3/2024 9:15,ann,bob\n4/3/2024,bob,cy\n", NAMES),
    "dates as ids": ("2024-01-01 2024-01-02 5\n", [("2024-01-01", "2024-01-02")]),
    "a key before the ids": ("id,user_id,friend_id\n7,1,2\n8,2,3\n", PAIRS),
    "an index before the ids": ("index,u,v\n0,1,2\n1,2,3\n", PAIRS),
    "a key that is a vertex": ("id,parent_id,owner_id\n1,2,7\n2,3,7\n", PAIRS),
    "rows and columns": ("row,col,value\n1,2,7\n2,3,7\n", PAIRS),
    "a pair of roles": ("Year,Origin,Dest\n2020,ann,bob\n2020,bob,cy\n", NAMES),
    "a span of time": ("a,b,valid_from,valid_to,start,end\n1,2,7,8,7,8\n2,3,7,8,7,8\n", PAIRS),
    "pandas without names": (",0,1\n0,1,2\n1,2,3\n", PAIRS),
    "pandas with text": (",a,b\n0,ann,bob\n4,bob,cy\n", NAMES),
    "Spark's names": ("_c0,_c1\nann,bob\nbob,cy\n", NAMES),
    "numbered ids": ("V1 V2\nW1 W2\n", [("V1", "V2"), ("W1", "W2")]),
    "R's write.csv": ('"","V1","V2"\n"1","ann","bob"\n"2","bob","cy"\n', NAMES),
    "R's write.table": ('"a" "b" "weight"\n"1" 1 2 0.5\n"2" 2 3 2\n', WEIGHTED),
    "Neo4j": (":START_ID(P),since,:END_ID(P),weight:float\n1,9,2,.5\n2,9,3,2\n", WEIGHTED),
    "psql": ("  a  |  b\n-----+-----\n ann | bob\n bob | cy\n(2 rows)\n\n", NAMES),
    "a distant footer": ("a|b\n" + "1|2\n" * 20000 + "(20000 rows)\n", [(1, 2)] * 20000),
    "MySQL": ("+---+---+\n| a | b |\n+---+---+\n| 1 | 2 |\n| 2 | 3 |\n+---+---+\n", PAIRS),
    "sqlcmd": ("a,b\r\n---,---\r\n1,2\r\n2,3\r\n\r\n(2 rows affected)\r\n", PAIRS),
    "Markdown": ("|  | a | b |\n|--:|:--|:--|\n| 0 | ann | bob |\n| 1 | bob | cy |\n", NAMES),
    "a fence": ("```csv\n1,2\n2,3\n```\n", PAIRS),
    "a line between rows": ("ann,bob\n-----\nbob,cy\n", NAMES),
    "tuples": ("('ann', 'bob')\n('bob', 'cy')\n", NAMES),
    "brackets in ids": ("(a),(b)\n", [("(a)", "(b)")]),
    "Hive": ("1\x012\n2\x013\n", PAIRS),
    "dashes": ("ann -- bob\nbob -- cy\n", NAMES),
    "arrows between names": ("Al Y -> Bo\nBo→->Al Y\n", [("Al Y", "Bo"), ("Bo→", "Al Y")]),
    "Matrix Market": (
        "%%MatrixMarket matrix coordinate real general\n%\n3 3 2\n1 2 .5\n2 3 2\n",
        WEIGHTED,
    ),
    "DIMACS": ("c roads\np sp 3 2\nc\na 1 2 0.5\nc a b c\na 2 3 2\n", WEIGHTED),
}


@pytest.mark.parametrize("name", MEANINGS)
def test_what_a_file_means(tmp_path, name):
    text, expected = MEANINGS[name]
    assert edges(saved(tmp_path, text)) == expected


@pytest.mark.parametrize("odd", ["007", "+4420", "0x1F", "0X1f", "-0", "1.0", "1e3", "NA", "00"])
@pytest.mark.parametrize("separator", ["\t", "|", " , "])
def test_only_plain_integers_are_integers(tmp_path, odd, separator):
    path = saved(tmp_path, f"7{separator}31\n" * 200 + f"0{separator}{odd}\n")
    assert datasets.read(path).ids.to_list() == ["7", "31", "0", odd]


REFUSALS = {
    "": "is empty",
    "# only this\n\n": "is empty",
    "1\n2\n": "line 1: an id is missing",
    "4\n1 2\n2 3\n": "line 1: an id is missing",
    "New York\nLa Paz,Lima\nLima,Quito\n": "line 1: an id is missing",
    "# c\r\n\r\n1,2\r\n,3\r\n": "line 4: an id is missing",
    "1\t2\t3\n1\t\t3\n": "line 2: an id is missing",
    "ann,bob\nbob,": "line 2: an id is missing",
    "1 2\r2 3 4\r": "line 2: the row has more cells",
    'from,to\n"a\nb",c\nd\n': "line 4: an id is missing",
    'from,to\na,b\n"c,d\ne,f\n': "line 3: a quote is not closed",
    "a,b,weight\n1,2,3\n2,3,heavy\n3\n": "line 3: 'heavy' is not a number",
    "a,b,weight\n1,2,1_0\n": "line 2: '1_0' is not a number",
    "a,b,weight\n1,2,3\n2,3,-1\n": "line 3: the weight -1 is negative",
    "a,b,weight\n1,2,NaN\n": "line 2: the weight nan is not a finite",
    "a;b;weight\n1;2;0,5\n2;3;1.250\n": "line 3: '1.250' is ambiguous",
    'a,b,weight\n1,2,"1,250"\n': "line 2: '1,250' is ambiguous",
    "p sp 3 2\na 1 2 1\na 2 4 1\n": "line 3: 4 is not among the vertices 1 to 3",
    "a b weight\n1 2 12\n2 3 1,250\n": "line 3: '1,250' is ambiguous",
    "a,b,weight\n1,2,3\n2,3,\n": "line 3: a weight is missing",
    "p sp 3 2\na 1 2 1\n": "declares 2 edges but holds 1",
    "p sp 9000000000 1\na 1 2 1\n": "the limit is",
    "%%MatrixMarket matrix array real general\n1 1\n1\n": "line 1: expected",
    "1 2\n".encode("utf-16"): "line 1: .*--encoding",
    "1 2\n".encode("utf-16-le"): "line 1: .*--encoding",
    b"a,b\n" * 30000 + b"caf\xe9,b\n": "line 30001: .*--encoding",
    gzip.compress(b"1 2\n" * 100000)[:-9]: "truncated",
    '{"nodes": [1, 2]}': "is JSON",
    "[[1, 2], [2, 3]]": "JSON",
    "digraph G {\n a -> b;\n}\n": "is a Graphviz file",
    ",a,b,c\na,0,1,0\nb,0,0,1\nc,1,0,0\n": "is an adjacency matrix",
    "0 1 0 1\n0 0 1 0\n1 0 0 1\n1 1 0 0\n": "adjacency matrix",
    ",2,5\n1,3,4\n2,3,4\n": "line 1: an id is missing",
    "from to\n1 2 5\n2 3 6\n": "line 2: the row has more cells",
    b"PK\x03\x04": "save it as CSV",
    b"PAR1\x15\x04": "not a readable Parquet file",
    "graph [ node [ id 1 ": "not a readable GML file",
}


@pytest.mark.parametrize("text", REFUSALS, ids=list(REFUSALS.values()))
def test_refusals_name_the_file_the_line_and_the_cause(tmp_path, text):
    with pytest.raises(InputError, match=f"edges.txt.*{REFUSALS[text]}"):
        datasets.read(saved(tmp_path, text), nonnegative=True)


@pytest.mark.parametrize("before", [0, 50])
def test_an_endless_line_is_refused(tmp_path, before):
    path = saved(tmp_path, "1 2\n" * before + "1 " + "x" * 2 * limits.MAX_LINE)
    with pytest.raises(InputError, match=f"line {before + 1}: the row is longer"):
        datasets.read(path)


def test_notices(tmp_path, caplog):
    def notices(text, **options):
        caplog.clear()
        datasets.read(saved(tmp_path, text), **options)
        return caplog.text

    assert "--header" in notices("otter,heron\nmink,vole\n")
    assert "--weight 3" in notices("1 2 1700000000\n")
    assert "taking column 3 as the weight" in notices("1 2 5\n", third_is_weight=True)
    assert not notices("user,item,rating\n1,2,5\n", third_is_weight=True, bipartite=True)
    assert "because of 'n/a'" in notices("1 2\n3 n/a\n")
    assert "because of '2.0'" in notices("1,2.0\n2,3.0\n3,1.0\n")
    assert "column 1 is passed over" in notices("2024-03-04,ann,bob\n")
    assert "--source and --target" in notices("ann knows bob\nbob knows ann\n")
    assert "--undirected" in notices("# Undirected graph: a.txt\n1\t2\n")
    assert "no edges" in notices("source,target\n")
    assert not notices("otter,heron\nmink,otter\n") + notices("1 2 5\n", weight="none")


@pytest.mark.parametrize(
    "text",
    [
        "1 2 {'weight': 0.5}\n2 3 {'weight': 2}\n",
        "user,item,timestamp,stars\n1,2,964982703,0.5\n2,3,964982704,2\n",
    ],
)
def test_the_weight_that_is_taken_unasked(tmp_path, text):
    assert edges(saved(tmp_path, text), third_is_weight=True) == WEIGHTED


def test_tables_pass_over_a_leading_time_as_text_does(tmp_path):
    table = pa.table({"at": pa.array([1, 2], pa.date32()), "who": [1, 2], "whom": [2, 3]})
    pq.write_table(table, tmp_path / "calls.parquet")
    assert edges(table) == edges(tmp_path / "calls.parquet") == PAIRS


def test_options_overrule_what_was_recognised(tmp_path):
    path = saved(tmp_path, "a b,c,d,day\n1 2,3,4,9\n")
    assert edges(path, source="D", target=1, weight="2") == [("4", "1 2", 3.0)]
    assert edges(path, header=False) == [("a b", "c"), ("1 2", "3")]
    assert edges(path, separator="space") == [("1", "2,3,4,9")]
    assert edges(path, source="c", target="d", ids="text") == [("3", "4")]
    assert datasets.read(path, columns=["day"]).columns["day"].tolist() == [9]
    assert edges(
        saved(tmp_path, "Åse;Zoë\nZoë;é\n".encode("cp1252")), encoding="cp1252", header=True
    ) == [("Zoë", "é")]
    for options in ({"weight": "cost"}, {"source": 7}, {"encoding": "hex"}, {"sorce": 1}):
        with pytest.raises(InputError, match=str(next(iter(options.values())))[:4] + "|sorce"):
            datasets.read(saved(tmp_path, "a,b\n1,2\n"), **options)


def test_bad_rows_are_set_aside_and_do_not_change_the_ids(tmp_path, caplog):
    path = saved(tmp_path, "from,to,weight\n1,2,.5\nx,y,?\n9\n2,3,2\n")
    assert edges(path, bad_rows=tmp_path / "bad") == WEIGHTED
    assert (tmp_path / "bad").read_text() == "x,y,?\n9\n"
    assert "2 bad rows" in caplog.text
    with pytest.raises(InputError, match="it is an input"):
        datasets.read(path, bad_rows=path)


def test_a_folder_of_parts(tmp_path):
    saved(tmp_path, "to,from\n2,1\n", "part-2")
    saved(tmp_path, pa.compress(b"3,2\n", "zstd", asbytes=True), "part-9.zst")
    saved(tmp_path, gzip.compress(b"to,from\n4,3\n"), "part-10.gz")
    for name, text in {"part-3": "", "_SUCCESS": "{}", ".crc": "\0"}.items():
        saved(tmp_path, text, name)
    assert edges(tmp_path) == [(1, 2), (2, 3), (3, 4)]
    saved(tmp_path, "to,from,weight\n5,4,1\n", "part-11")
    with pytest.raises(InputError, match="differ in their weights"):
        datasets.read(tmp_path)


def test_standard_input_and_pipes(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"1 2\n2 3\n"))))
    assert edges("-") == PAIRS
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["ann bob\nbob cy\n"], daemon=True).start()
    assert edges(pipe) == NAMES
    assert [datasets.splittable(x) for x in ("-", pipe, PAIRS, [tmp_path])] == [0, 0, 0, 1]


def test_formats_that_list_their_vertices(tmp_path):
    gml = "graph [ directed 1 node [ id 5 ] node [ id 2 ] node [ id 9 ]"
    gml += " edge [ source 5 target 2 weight 3 ] edge [ source 5 target 2 ] ]"
    graphml = '<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    graphml += '<graph edgedefault="undirected"><node id="5"/><node id="2"/><node id="9"/>'
    graphml += '<edge source="5" target="2"/></graph></graphml>'
    matrix = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n"
    for text, options, expected, undirected in [
        (gml, {}, ([2, 5, 9], [(5, 2, 3.0), (5, 2, 1.0)]), False),
        (graphml, {}, ([2, 5, 9], [(5, 2)]), True),
        (matrix, {}, ([1, 2, 3], [(2, 1)]), True),
        ("5 2 7\n# no\n9\n", {"format": "adjacency"}, ([2, 5, 7, 9], [(5, 2), (5, 7)]), False),
    ]:
        graph = datasets.read(saved(tmp_path, text), **options)
        assert (contents(graph), graph.undirected) == (expected, undirected)


@pytest.mark.parametrize(
    ("text", "ids", "columns"),
    [
        ("# nodes\n3\r\n1\r\n", [3, 1], {}),
        ("Id\nNew York\nLa Paz\n", ["New York", "La Paz"], {}),
        ("007 1\n7 2\n", ["007", "7"], {"2": [1, 2]}),
        (
            "who;share;team\nann;0,5;red\nbob;1;\n",
            ["ann", "bob"],
            {"share": [0.5, 1], "team": ["red", ""]},
        ),
        ("id,label\nann,red\n", ["ann"], {"label": ["red"]}),
        ("id\nAnn Lee\nZoë\nBob\n", ["Ann Lee", "Zoë", "Bob"], {}),
        (",id,team\n0,ann,red\n1,bob,tan\n", ["ann", "bob"], {"team": ["red", "tan"]}),
        ('"","x"\n"1","ann"\n"2","bob"\n', ["ann", "bob"], {}),
        (",0\nann,red\n", ["ann"], {"0": ["red"]}),
        ("person_id,team\nann,red\n", ["ann"], {"team": ["red"]}),
        (" n \n---\n 1\n 2\n(2 rows)\n", [1, 2], {}),
        (",rank\nann,0.5\n", ["ann"], {"rank": [0.5]}),
    ],
)
def test_files_of_vertices(tmp_path, text, ids, columns):
    path = saved(tmp_path, text)
    found, values = datasets.read_vertex_table(path)
    assert (found.to_list(), {name: v.tolist() for name, v in values.items()}) == (ids, columns)
    assert set(datasets.read([], vertices=path).ids) == set(ids)


def test_labels_may_follow_a_blank(tmp_path):
    ids, columns = datasets.read_vertex_table(saved(tmp_path, "ann red\nbob tan\n"), exact=True)
    assert (ids.to_list(), columns["2"].tolist()) == (["ann", "bob"], ["red", "tan"])


def test_finite_weights_may_be_negative(tmp_path):
    path = saved(tmp_path, "source,target,weight\n1,2,-3\n2,3,nan\n3,4,inf\n")
    with pytest.raises(InputError, match=r"line 3: .* not a finite number .*--bad-rows"):
        datasets.read(path, finite=True)
    graph = datasets.read(path, finite=True, bad_rows=tmp_path / "bad.csv")
    assert (graph.weight.tolist(), graph.origin.bad_rows) == ([-3], 2)
    with pytest.raises(InputError, match="not a finite number"):
        datasets.read(datasets.read(path), finite=True)
