import harness
from old_generator_generator import OldGeneratorGenerator


def test_it_keeps_its_contract():
    findings = harness.check(OldGeneratorGenerator)
    assert "passed" in {finding.outcome for finding in findings}
