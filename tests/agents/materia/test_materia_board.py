import pytest

from pi_lookout.agents.materia.board import MOST_LINES, Board, BoardRow


@pytest.mark.parametrize("flying", [[], [0], [17], [3, 9], [1, 2, 3, 4], list(range(5, 12))])
def test_the_widget_fits_and_shows_every_task_in_flight(flying):
    long = "界\x1b[2J\n" * 50
    rows = [
        BoardRow(f"T{place}. {long}", "builder", True, 2, long, long)
        if place in flying
        else BoardRow(f"T{place}.", "pending")
        for place in range(20)
    ]
    lines = Board("0/20 tasks done", "0 tokens", rows).lines()
    assert len(lines) <= MOST_LINES and all(len(line) + line.count("界") <= 78 and line.isprintable() for line in lines)
    assert all(any(f"T{place}. " in line and line.endswith("(attempt 2)") for line in lines) for place in flying)
    assert lines[-1] == f"  and {20 - sum(' T' in line for line in lines)} more"
    assert len(flying) not in (1, 2) or sum("sent back: " in line for line in lines) == len(flying)
