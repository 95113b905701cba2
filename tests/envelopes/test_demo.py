from typer.testing import CliRunner

from absa_bridge.commands.app import app


def test_the_demo_follows_one_envelope_to_a_reconciled_statement(tmp_path):
    result = CliRunner().invoke(app, ["demo", "envelopes", "--dir", str(tmp_path / "demo")])
    assert result.exit_code == 0, result.output
    assert "Envelope GRANT-FEB is settled" in result.stdout
    assert "agree: 4 payments, R4,680.00" in result.stdout
    assert "GRANT-FEB" in (tmp_path / "demo" / "report.html").read_text()
