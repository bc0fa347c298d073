"""The end of a daemon that has clients, as at an upgrade."""

from support.daemon import Connection


def test_a_daemon_parts_with_its_clients_before_it_closes_the_store(sandbox, repo):
    # Winding down outlasts the delay of a write, as it does under load.
    daemon = sandbox.start_daemon("from pi_lookout.daemon.record import storage; storage._WRITE_DELAY = 0")
    with Connection(sandbox, repo) as connection:
        connection.sync(turn={"session": "s", "agent": "a", "phase": "prompt"})
        sandbox.lookout("daemon", "stop")
        assert daemon.wait(30) == 0
    assert "The store failed" not in sandbox.daemon_log()
