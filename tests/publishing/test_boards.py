import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import harness
from boards import HOSTILE, row, save_run
from harness.boards.choosing import choose_board
from harness.publishing.pareto import pareto_plot


def published(*runs, board="images"):
    harness.publish(runs, out="site")
    with Path(f"site/tables/{board}.csv").open(newline="") as file:
        return {line["selector"]: line for line in csv.DictReader(file)}


def written_tables():
    markdown, latex = (Path(f"site/tables/images.{each}").read_text() for each in ("md", "tex"))
    return markdown, latex.replace(r"\allowbreak{}", "")


def test_rows_whose_intervals_meet_are_tied():
    table = published(save_run("a", [row("best", 0.1), row("near", 0.13), row("far", 0.5)]))
    places = {name: (line["rank_best"], line["rank_worst"]) for name, line in table.items()}
    assert places == {"best": ("1", "2"), "near": ("1", "2"), "far": ("3", "3")}


def test_seeds_are_pooled_with_their_spread_and_a_repeat_counts_once():
    rows = [row("x", 0.1), row("x", 0.3, seed=1)]
    line = published(save_run("a", rows), save_run("b", rows[:1]))["x"]
    assert line["seeds"] == "2"
    figures = [float(line[f"pps_release{part}"]) for part in ("", "_sd", "_low")]
    assert figures == pytest.approx([0.8, 0.02**0.5, 0.8 - (0.02**2 + 0.2**2) ** 0.5], abs=1e-5)


def test_the_pareto_front_omits_beaten_rows_and_every_point_has_its_name():
    rows = [
        row("sharp", 0.6, fid=10),
        row("beside", 0.6, fid=10.1),
        row("beaten", 0.7, fid=20),
        row("safe", 0.1, fid=50),
    ]
    table = published(save_run("a", rows))
    plot = pareto_plot(choose_board("a", "images", None), "pixels")
    assert plot.guide == ((10, 0.4), (50, 0.9))
    drawn = ElementTree.parse("site/figures/images-pareto-pixels.svg").getroot()
    names = [x for x in drawn.iterfind(".//{*}g") if x.get("id", "").startswith("name_")]
    written = [" ".join("".join(x.itertext()).split()) for x in names]
    assert sorted(written) == sorted(line["name"] for line in table.values())


def test_results_of_another_split_are_never_in_one_table():
    runs = save_run("a", [row("ours")]), save_run("b", [row("theirs")], digest="another")
    harness.publish(runs, out="site")
    tables = [path.read_text() for path in Path("site/tables").glob("*images.csv")]
    assert sorted(("ours" in each, "theirs" in each) for each in tables) == [(0, 1), (1, 0)]


def test_a_row_that_lacks_an_attack_has_no_composite_and_no_rank():
    run = save_run("a", [row("no-l2", without="mia"), row("no-l4", without="inversion")])
    images, weights = published(run), published(run, board="weights")
    assert images["no-l2"]["pps_release"] == images["no-l2"]["rank_best"] == "NA"
    assert images["no-l4"]["rank_best"] == "1"
    assert weights["no-l4"]["pps"] == weights["no-l4"]["rank_best"] == "NA"


def test_a_forged_score_is_worked_out_again_and_fails_the_check(command):
    run = save_run("a", [row("forged", 0.5) | {"pps_release": 1.0}])
    assert published(run)["forged"]["pps_release"] == "0.5"
    status, _, errors = command("publish", run, "--out", "site", "--check")
    assert (status, "do not follow from their attacks" in errors) == (2, True)


def test_a_rows_suite_has_a_bare_placeholder_where_its_reader_must_put_a_path():
    made = row("a")
    made["parameters"]["generator"]["public"] = "<path>fb33f7627e5d045d"
    harness.publish(save_run("run", [made]), out="site")
    (suite,) = Path("site/rows").glob("*.toml")
    assert 'public = "<path>"' in suite.read_text()


def test_names_stay_text_in_every_format(command):
    run = save_run("a", [row(name, generator=name, gate=name) for name in HOSTILE])
    assert set(published(run)) == {"'=1+1", *HOSTILE} - {"=1+1"}
    markdown, latex = written_tables()
    for text in ("&lt;script&gt;", r"\[bold\]x", r"a\_b &amp; c"):
        assert text in markdown
    for text in (r"\textless{}script", "{[}bold{]}x", r"a\_b \& c"):
        assert text in latex
    for page in Path("site").rglob("*.html"):
        assert HOSTILE[0] not in page.read_text()
    drawn = "".join(
        "".join(ElementTree.parse(each).getroot().itertext()) for each in Path().rglob("*.svg")
    )
    listed = command("export", run)[1]
    assert all(name in drawn and name in listed for name in HOSTILE)


def test_the_datas_name_and_credit_are_on_every_page_as_text():
    results = Path(save_run("a", [row("x")]), "results.json")
    results.write_text(results.read_text().replace('"phantom": true', '"phantom": false'))
    text = 'name = "CT_1"\r\ncredit = "<b>A & B"\r\nnote = "<i>Odd"\r\n'
    Path("a/credit.toml").write_text(text, encoding="utf-8-sig")
    harness.publish("a", out="site")
    assert "Data: &lt;b&gt;A &amp; B" in Path("site/index.html").read_text()
    for page in (Path("site/details.html"), *Path("site/rows").glob("*.html")):
        assert "CT_1: " in page.read_text()
        assert "Data: &lt;b&gt;A &amp; B" in page.read_text()
        assert "ran it: &lt;i&gt;Odd" in page.read_text()
    markdown, latex = written_tables()
    assert all(text in markdown for text in (r"CT\_1", "&lt;b&gt;A &amp; B", "&lt;i&gt;Odd"))
    assert all(text in latex for text in (r"CT\_1", r"\textless{}b\textgreater{}A \& B"))


def test_no_name_hides_that_the_data_is_phantoms():
    Path(save_run("a", [row("x")]), "credit.toml").write_text('name = "Lung CT"')
    assert "not real patients" in harness.publish("a", out="site").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'nmae = "x"', "Did you mean 'name'"),
        (b"name = 1", "name must be text"),
        (b"name = x", "line 1"),
        (b'name = "\xe9"', "not UTF-8"),
    ],
)
def test_an_unsound_credit_is_refused_with_the_cause(text, message):
    save_run("a", [row("x")])
    Path("a/credit.toml").write_bytes(text)
    with pytest.raises(harness.InputError, match=rf"credit\.toml: .*{message}"):
        harness.publish("a", out="site")


@pytest.mark.slow
def test_the_check_finds_a_stale_site_and_publishing_mends_it(command):
    check = "publish", "a", "--out", "site", "--check"
    published(save_run("a", [row("x")]), save_run("b", [row("withdrawn")]))
    assert command(*check)[0] == 1
    published("a")
    assert command(*check)[0] == 0
    assert not any("withdrawn" in path.name for path in Path("site").rglob("*"))


def test_someone_elses_page_is_not_replaced():
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    with pytest.raises(harness.InputError, match="will not replace it"):
        published(save_run("a", [row("x")]))
    assert Path("site/index.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:200], "not strict JSON"),
        (lambda text: text.replace('"fid": 10.0', '"fid": NaN'), "it holds NaN"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade the harness"),
        (lambda text: text.replace('"estimate": 0.1,', '"estimate": "0",'), "rows.0.attacks.nnd"),
        (lambda text: json.dumps([]), "not the results"),
    ],
)
def test_unsound_results_are_refused_with_the_cause(command, spoil, message):
    file = Path(save_run("a", [row("x")]), "results.json")
    file.write_text(spoil(file.read_text()))
    status, _, errors = command("publish", "a", "--out", "site")
    assert (status, message in errors, Path("site").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("generator", "parameters", "expected"),
    [
        ("otcfm", [{"epochs": 100}, {"epochs": 2000}], ["100 epochs", "2,000 epochs"]),
        (
            "wiener",
            [{"width": 8, "steps": 5}, {"width": 4, "steps": 9}],
            ["width = 4", "width = 8"],
        ),
        (
            "otcfm",
            [{"steps": 8, "epochs": 40}, {"steps": 4, "epochs": 80}],
            ["40 epochs", "80 epochs"],
        ),
    ],
)
def test_a_name_has_only_the_settings_that_tell_it_apart(generator, parameters, expected):
    rows = [row("random", generator=generator, gate="none") for _ in parameters]
    for made, given in zip(rows, parameters, strict=True):
        made["parameters"]["generator"], made["changed"] = given, {"generator": list(given)}
    names = [x.name for x in choose_board(save_run("a", rows), "images", None).table.entries]
    assert sorted(name.split(", ", 1)[1] for name in names) == expected


def test_a_credit_describes_its_authors_method_and_no_built_in_one():
    own = row("random", generator="mine", gate="none")
    own["sources"]["generator"] = {"package": "theirs", "code": "0"}
    said = 'title = "Splendid"\nfamily = "autoregressive"\nabout = "<b>It is new."\n'
    credit = f'name = "CT"\n[methods.mine]\n{said}[methods.otcfm]\n{said}'
    Path(save_run("a", [own, row("random", gate="none")]), "credit.toml").write_text(credit)
    front = harness.publish("a", out="site").read_text()
    assert front.count("autoregressive") == 1 and ">Flow matching<" in front
    (page,) = Path("site/rows").glob("mine*.html")
    assert "<h1>Splendid</h1>" in page.read_text() and "&lt;b&gt;It is new" in page.read_text()


@pytest.mark.parametrize(("public", "copies", "shown"), [(True, 0, 1), (True, 1, 0), (False, 0, 0)])
def test_a_kept_sheet_is_shown_only_for_public_data_without_copies(public, copies, shown):
    made = row("x") | {"digest": "abc"}
    made["duplicates_of"] = made["duplicates_of"] | {"train": copies}
    file = Path(save_run("a", [made]), "results.json")
    stated = f'"phantom": false, "public": {json.dumps(public)}'
    file.write_text(file.read_text().replace('"phantom": true', stated))
    Path("a/samples").mkdir()
    Image.new("L", (4, 4)).save("a/samples/abc.png")
    harness.publish("a", out="site")
    assert len(list(Path("site").rglob("*.png"))) == shown
