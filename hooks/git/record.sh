# The post-* hooks. They run for every commit of a rebase, so they use builtins only, and fork only to make the spool.
# Comments are dropped and the lines are joined with spaces, to fit in git's configuration.
{ [ -e @SPOOL@ ] || (umask 077; true >>@SPOOL@);
  printf '%s\0%s\0%s\0%s\0\n' @EVENT@ "${PI_SESSION_ID-}" "$PWD" "$*" >>@SPOOL@;
} 2>/dev/null || :
