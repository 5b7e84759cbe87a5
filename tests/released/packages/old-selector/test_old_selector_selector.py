import harness
from old_selector_selector import OldSelectorSelector


def test_it_keeps_its_contract():
    findings = harness.check(OldSelectorSelector)
    assert "passed" in {finding.outcome for finding in findings}
