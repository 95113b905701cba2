from absa_bridge.envelopes import jobs
from absa_bridge.settings.envelopes import JOBS
from tests.support.office import payment


def test_import_warns_when_it_spends_what_an_envelope_has_reserved(scheme):
    office = scheme.office
    scheme.fund(150)
    office("run")
    scheme.envelope("E1", "D1")
    bridge = office.bridge()
    for job in JOBS[:-1]:
        jobs.run_step(bridge, job, *jobs.due(bridge, job))
    assert scheme.show("E1")["reserved_cents"] == 10000
    assert office.queue(payment("FITS", amount="50"), payment("IN", kind="debit_order")).stderr == ""
    file = office.csv(payment("OVER", amount="30"))
    for options in (["--check"], []):
        assert (
            "spend R30.00 that is reserved for envelopes" in office("import", file, *options, exit=0).stderr
        )
