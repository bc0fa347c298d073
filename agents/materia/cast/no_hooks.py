"""The options that keep git from running any hook during materia's own bookkeeping."""

_EVENTS = (
    "post-index-change",
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "reference-transaction",
    "post-commit",
    "post-rewrite",
    "pre-auto-gc",
)
# hooksPath stops the scripts in the hooks folder, but not the hooks that git's configuration names.
_SETTINGS = ("core.hooksPath=/dev/null", *(f"hook.{event}.enabled=false" for event in _EVENTS))
NO_HOOKS = tuple(word for setting in _SETTINGS for word in ("-c", setting))
