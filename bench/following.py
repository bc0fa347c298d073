"""A quiet turn of an agent that follows eight other working trees, beside one that follows none."""

from harness import TimedPi, bash, heading, make_repo, medians, row, say, scratch_user

ROUNDS = 41

if __name__ == "__main__":
    with scratch_user() as sandbox:
        home, *others = (make_repo(sandbox, f"repo{number}", 1000) for number in range(9))
        alone = TimedPi(sandbox, make_repo(sandbox, "alone", 1000))
        following = TimedPi(sandbox, home)
        following.prompt(*(bash(f"cd {repo} && true") for repo in others), say())
        assert sum(note.startswith("Git, in") for note in following.requests[-1].notes) == 8
        none, eight = medians(ROUNDS, [lambda pi=pi: pi.turn_after(lambda: None) for pi in (alone, following)])
        heading("none followed, ms", "eight followed, ms", "ratio")
        row(none, eight, eight / none)
