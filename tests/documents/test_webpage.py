import pytest

ARTICLE = "<h1>Pruning</h1><p>Cut the pears back in <b>Janu</b>ary, and\n burn whatever shows canker.</p>"
PLAIN = "Cut the pears back in January, and burn whatever shows canker."
LINKS = "<a href=a>Home</a> <a href=b>Shop</a> <a href=c>Help</a>"


@pytest.mark.parametrize(
    "body",
    [
        f"<p>Offers</p><main>{ARTICLE}</main><p>Imprint</p>",
        f"<nav>Menu</nav>{ARTICLE}<footer>Imprint</footer>",
        f"<div>{LINKS}</div><div class='with-sidebar'>{ARTICLE}</div><div id=cookie-banner>Accept</div>",
        f"{ARTICLE}<script>go()</script><p hidden>No</p><p style='display: none'>No</p><del>No</del><!-- No -->",
        f"</body></html>{ARTICLE}",
    ],
)
def test_the_site_around_a_page_goes(read_file, body):
    (passage,) = read_file("a.html", f"<html><head><title>Site</title></head><body>{body}</body></html>").passages
    assert (passage.title, passage.text) == ("Pruning", PLAIN)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (LINKS, ["Home Shop Help"]),
        ("<p>We hold forty of these shares.<div class=share-price>£4</div>", ["We hold forty of these shares.\n\n£4"]),
        ("<ol start=4><li>Dig<li><p>Sow</ol>", ["4. Dig\n5. Sow"]),
        ("<dl><dt>Soil<dd>clay</dl>", ["Soil: clay"]),
        ("In 2019<sup>2</sup><br>Then", ["In 2019²\nThen"]),
        ("<table><tr><th>Name<td>Ida<tr><th>Town<td>Rye</table>", ["Name: Ida\n\nTown: Rye"]),
        ("<table><tr><td>Name<td>Ida<tr><td>Town<td>Rye</table>", ["Name: Ida\n\nTown: Rye"]),
        ("<table><tr><td>Left<td><table><tr><td>Inner</table></table>", ["Left\n\nInner"]),
        (
            "<table><tr><th rowspan=2>Bed<th colspan=2>Yield<tr><th>May<th>June"
            "<tr><td rowspan=2>A<td>1<td>2<tr><td>3<td>4</table>",
            ["Bed: A; Yield May: 1; Yield June: 2", "Bed: A; Yield May: 3; Yield June: 4"],
        ),
    ],
)
def test_structure_becomes_plain_text(read_texts, body, expected):
    assert read_texts("a.html", body) == expected


def test_a_declared_encoding_and_the_title_element(read_file):
    document = read_file("a.htm", "<meta charset=windows-1252><title>Café</title><p>5 €".encode("cp1252"))
    assert (document.title, document.passages[0].text) == ("Café", "5 €")
