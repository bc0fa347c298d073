# The pre-commit hook. Only the guard's own status for a refusal stops a commit, and only then is its output shown.
# Comments are dropped and the lines are joined with spaces, to fit in git's configuration.
[ -z "${PI_SESSION_ID-}" ]
  || { pi_lookout_reason=$(@GUARD@ 2>&1 >/dev/null </dev/null); } 2>/dev/null
  || [ $? != @REFUSED@ ]
  || { printf '%s\n' "$pi_lookout_reason" >&2; exit @REFUSED@; }
