"""What a plugin says in its own words stays in the private folder."""

from pathlib import Path

import pytest

from harness.console.shareable import shareable
from harness.errors import ContractError
from harness.release.facts import checked_facts
from suites import bench, shared_text, write_plugins, write_suite

TALKERS = """
from harness import InputError
from harness.errors import ContractError
def speak(how, context):
    errors = {
        "key": KeyError("PAT008"),
        "file": OSError("cannot open /x/CT scans/DOE JANE 1961.dcm"),
        "input": InputError("PAT008 has no mask"),
        "contract": ContractError("PAT008"),
        "unmeasured": NotMeasured("no mask for PAT008"),
        "type": type("PAT008Error", (ValueError,), {"__module__": "theirs"})(),
        "exit": SystemExit("PAT008"),
    }
    if how == "batch":
        [list(context.batched("PAT008", len, 1, 1)) for _ in range(2)]
    if how in errors:
        raise errors[how]

@dataclass(frozen=True)
class Talker(Generator):
    how: str
    def fit(self, train, context):
        speak(self.how, context)
        facts = {
            "image": {"PAT008": train.members.images[0]},
            "numbers": {"losses": [0.5] * 10**6},
            "text": {"log": "PAT008 " * 10**7 if self.how == "text" else ""},
            "huge": {"epsilon": 10**400, "delta": 1e-5},
            "path": {"from": "read CT scans/DOE JANE", "loss": torch.tensor(0.5)},
        }
        return Fitted(None, facts.get(self.how, {}))
    def sample(self, state, request, context):
        images = request.noise(range(request.count)).tanh()
        return Samples(images, images[:, 0] > 0, "PAT008")

@dataclass(frozen=True)
class Gossip(Attack):
    def score(self, target, context):
        count = len(target.suspects.targets.patients.unique())
        return PatientScores(torch.rand(count), {"nearest": target.suspects.targets.pixels[0]})
"""
ERRORS = ["key", "file", "input", "contract", "type", "exit", "batch", "unmeasured"]
FACTS = ["image", "numbers", "text", "huge"]


def run(few_patients, out, **matrix):
    plugins = [write_plugins(TALKERS, "Talker", "Gossip", path=out / "mine.py")]
    suite = write_suite(out / "suite.toml", **matrix)
    return bench(suite, data=few_patients, plugins=plugins, isolation=False, out=out / "out")


@pytest.fixture(scope="module")
def talked(few_patients, tmp_path_factory):
    out, ways = tmp_path_factory.mktemp("talkers"), [*ERRORS, *FACTS, "path"]
    results, said = run(
        few_patients, out, generators=[{"name": "talker", "how": ways}], attacks=["nnd"]
    )
    return dict(zip(ways, results["rows"], strict=True)), out / "out", said


def test_no_id_or_name_reaches_a_shareable_file_or_the_log(talked):
    _, out, said = talked
    details = (out.parent / "out-private/failures.txt").read_text()
    for secret in ("PAT008", "DOE JANE"):
        assert secret not in shared_text(out) + said
        assert secret in details
    assert "no mask for PAT008" in details


def test_a_failure_still_says_its_stage_its_kind_and_where_to_look(talked):
    rows = talked[0]
    assert {rows[how]["status"] for how in ERRORS} == {"failed"}
    cause = "it raised KeyError: see failures.txt in the private folder"
    assert rows["key"]["failures"] == [{"stage": "fit generator", "cause": cause}]


@pytest.mark.parametrize("how", FACTS)
def test_a_fact_that_is_no_short_scalar_fails_its_own_row(talked, how):
    (failure,) = talked[0][how]["failures"]
    assert "at most 200 characters" in failure["cause"]
    assert talked[0]["path"]["facts"] == {"from": "<path>", "loss": 0.5, "masks_of": "not stated"}


def test_an_attacks_facts_are_held_to_the_same_rule(few_patients):
    (row,) = run(few_patients, Path(), generators=["noise"], attacks=["gossip"])[0]["rows"]
    assert (row["attacks"]["gossip"], row["failures"][0]["stage"]) == (None, "attack")


def test_an_infinite_figure_fails_its_row_and_not_the_run(few_patients, monkeypatch):
    monkeypatch.setattr("harness.measures.realism.frechet_distance", lambda *sets: float("inf"))
    suite = write_suite(generators=["noise"], attacks=["nnd"])
    (row,) = bench(suite, data=few_patients, cache="cache")[0]["rows"]
    assert (row["status"], row["metrics"]["pixels"]) == ("failed", None)
    assert row["attacks"]["nnd"]


def test_too_many_facts_are_refused():
    with pytest.raises(ContractError, match="limit of 64"):
        checked_facts({str(number): 0 for number in range(65)})


@pytest.mark.parametrize(
    "text",
    ["/x/y", "see /x/CT scans/DOE", "C:\\scans", "~/scans", "a/b/c", "DOE JANE.dcm", "s3://b/DOE"],
)
def test_a_path_is_hidden_wherever_it_stands_in_a_text(text):
    assert shareable({"p": [text]}) == {"p": ["<path>"]}


@pytest.mark.parametrize("text", ["n/a", "1 / members", "lung, -1350 to 150", "0.5", "mg/ml"])
def test_text_that_is_no_path_is_kept(text):
    assert checked_facts({"note": text}) == {"note": text}
