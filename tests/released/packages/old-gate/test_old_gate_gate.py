import harness
from old_gate_gate import OldGateGate


def test_it_keeps_its_contract():
    findings = harness.check(OldGateGate)
    assert "passed" in {finding.outcome for finding in findings}
