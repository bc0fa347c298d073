def test_a_mistake_made_just_before_is_shown_once(sandbox, repo):
    repo.write(".pi/reminders.json", '[{"glob": "*", "reminder": "Look."}]')
    pi = sandbox.pi(repo)
    pi.prompt()
    repo.write(".pi/reminders.json", "[{")
    report, warning = pi.slash("/lookout")
    assert "1 rule in " in report and "reminders.json:1:" in warning


def test_a_switch_turned_just_before_is_shown(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    sandbox.settings("[features]\nclock = false\n")
    (report,) = pi.slash("/lookout")
    assert "Turned off: clock" in report
