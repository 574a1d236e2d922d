import pytest

ROWS = ["item: Tea; shop: Lark, Rye; price: 2.5", "item: Jam; shop: Nook; price: 12.75"]
CLEAN = 'item,shop,price\nTea,"Lark, Rye",2.5\nJam,Nook,12.75\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\n,,\n\n"),
        f"```csv\n{CLEAN}```",
        "item;shop;price\nTea;Lark, Rye;2.5\nJam;Nook;12.75",
        "item\tshop\tprice\nTea\tLark, Rye\t2.5\nJam\tNook\t12.75".encode("utf-16"),
        "sep=|\nitem|shop|price\nTea|Lark, Rye|2.5\nJam|Nook|12.75",
        ',item, shop, price,\n,Tea, "Lark, Rye", 2.5,\n,Jam, Nook, 12.75,',
        f"Larder list,,\n\n{CLEAN}",
        CLEAN.replace("Jam", "item,shop,price\nJam"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read_texts, content):
    assert read_texts("a.csv", content) == ROWS


def test_a_row_has_its_cells_location_and_caption(read_file):
    row = read_file("a.csv", f"Larder list\n{CLEAN}").passages[0]
    assert (row.kind, row.place, row.heading) == ("row", "row 3", ("Larder list",))
    assert row.cells == (("item", "Tea"), ("shop", "Lark, Rye"), ("price", "2.5"))


def test_details_above_the_header_are_kept_as_text(read_texts):
    assert read_texts("a.csv", f"Account:,4471\n\n{CLEAN}") == ["Account: 4471", *ROWS]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Tea,Lark,2.5\nJam,Nook,3", ["Tea; Lark; 2.5", "Jam; Nook; 3"]),
        ("Name:,Ida\nTown:,Rye", ["Name: Ida\n\nTown: Rye"]),
        ("crop,2024,2025\nbeans,3,4", ["crop: beans; 2024: 3; 2025: 4"]),
        ("a;b\nx;1,250", ["a: x; b: 1,250"]),
        ("a;b\nx;1.250,5", ["a: x; b: 1.250,5"]),
        ("a;b\nx;12,5", ["a: x; b: 12,5"]),
        ("who,age,weight\n,-,kg\nBo,3,14", ["who: Bo; age: 3; weight kg: 14"]),
        ("a,b\nx,1\n\nc,age\ny,2", ["a: x; b: 1", "c: y; age: 2"]),
        ('a,b\n"two\nlines",', ["a: two lines"]),
        (
            ",Weight,,Height,\nwho,May,June,May,June\nBo,8,9,70,",
            ["who: Bo; Weight May: 8; Weight June: 9; Height May: 70"],
        ),
    ],
)
def test_shapes_of_table(read_texts, content, expected):
    assert read_texts("a.csv", content) == expected


def test_an_unclosed_quotation_mark_is_named(read_error):
    assert "row 2 is never closed" in read_error("a.csv", 'a,b\n"x,1\ny,2\n')


def test_a_row_with_too_many_cells_is_kept_and_named(read_file):
    document = read_file("a.csv", "a,b\nx,1\ny, and z,2\nw,3")
    assert document.passages[1].text == "a: y; b: and z; 2"
    assert "row 3" in document.warnings[0]


def test_a_very_long_row_is_cut_like_prose(read_texts):
    result = read_texts("a.csv", "day,entry\nMonday," + "It rained again. " * 200)
    assert max(map(len, result)) <= 700
    assert " ".join(result).count("It rained again.") == 200


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b,c\nx,p,1\n\ny,q,ask\nz,r,2", ["a: x; b: p; c: 1", "a: y; b: q; c: ask", "a: z; b: r; c: 2"]),
        ("crop,2026\nbeans,14\nleeks,9", ["crop: beans; 2026: 14", "crop: leeks; 2026: 9"]),
        ("member,Fee (£25)\nIda,paid\nBo,no", ["member: Ida; Fee (£25): paid", "member: Bo; Fee (£25): no"]),
        ("Born,1979\nTown,Rye\nJob,cook", ["Born: 1979\n\nTown: Rye\n\nJob: cook"]),
        ("who,role,,day,bin\nAl,cook,,Mon,red", ["who: Al; role: cook", "day: Mon; bin: red"]),
        ("name,2026\nIda,paid", ["name: Ida; 2026: paid"]),
        (
            "pupil,class,04/03/2026\nIda,B,here\nBo,C,away",
            ["pupil: Ida; class: B; 04/03/2026: here", "pupil: Bo; class: C; 04/03/2026: away"],
        ),
        ("size,£5,£10\nS,2%,3%", ["size: S; £5: 2%; £10: 3%"]),
        ("in,sum,,out,due\npay,9,,rent,5\n,,,gas,1", ["in: pay; sum: 9", "out: rent; due: 5", "out: gas; due: 1"]),
        ("who,role,,a,b\nAl,cook,,1,2", ["who: Al; role: cook; a: 1; b: 2"]),
    ],
)
def test_cells_stay_under_their_own_header(read_texts, content, expected):
    assert read_texts("a.csv", content) == expected


@pytest.mark.parametrize(
    "content", ["Tea,Lark,2.5\nJam,Nook,3", "Tea,Lark,2000\nJam,Nook,350", "Al,cook,Rye\nBo,mate,Rye"]
)
def test_missing_header_is_reported(read_file, content):
    document = read_file("a.csv", content)
    assert [passage.text for passage in document.passages] == content.replace(",", "; ").split("\n")
    assert "row 1 has no header row" in document.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        "<table><tr><td>Payee<td>Amount<tr><td>Rent<td>9</table>",
        "Payee\tAmount\r\nRent\t9\r\n".encode("utf-16"),
        '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"'
        ' xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">'
        '<Worksheet ss:Name="a"><Table>'
        '<Row><Cell><Data>Payee</Data></Cell><Cell ss:Index="3"><Data>Amount</Data></Cell></Row>'
        '<Row><Cell><Data>Rent</Data></Cell><Cell/><Cell><Data ss:Type="Number">9</Data></Cell></Row>'
        "</Table></Worksheet></Workbook>",
    ],
    ids=["html", "text", "xml"],
)
def test_export_that_is_only_named_xls(read_texts, content):
    assert read_texts("a.xls", content) == ["Payee: Rent; Amount: 9"]


def test_doubtful_header_after_an_empty_row_is_reported(read_file):
    (warning,) = read_file("a.csv", "bill,due\nrent,900\n\ntree,girth\noak,12").warnings
    assert "row 4 was read as data" in warning
