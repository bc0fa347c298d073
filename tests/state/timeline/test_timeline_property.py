import random

from support.timeline_trial import Trial


def test_every_version_can_be_restored_and_undo_equals_the_model(in_sandbox):
    counts = Trial(in_sandbox, "repo", random.Random(1), kill_every=120).run(300)
    for happening in ("undo, done", "undo, blocked", "redo, done", "losses told", "daemon kills", "versions checked"):
        assert counts[happening], counts
