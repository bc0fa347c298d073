#!/bin/sh
# Stands in for git and jj in a role's shell. In the cast's working tree it refuses what would stage, commit or discard
# the user's work; everything else, and every other repository, goes to the real program.
name=${0##*/}
real=
set -f
IFS=:
for folder in $PATH; do
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ] && [ ! -e "$folder/pi-lookout-shell-start" ]; then
    real=$folder/$name
    break
  fi
done
unset IFS
[ -n "$real" ] || { echo "$name: command not found" >&2; exit 127; }

# In a subshell, since it follows -C and the like to find the working tree.
is_refused() (
  while [ $# -gt 0 ]; do
    case $1 in
      -C | -R | --repository) cd "${2:-.}" || exit 1; shift ;;
      --git-dir) export GIT_DIR="${2-}"; shift ;;
      --git-dir=*) export GIT_DIR="${1#*=}" ;;
      -c | --work-tree | --config | --color) shift ;;
      -*) ;;
      *) break ;;
    esac
    shift
  done
  case "$name ${1-} ${2-}" in
    "git stash list" | "git stash show" | *" --help") exit 1 ;;
  esac
  case $name:${1-} in
    git:add | git:stage | git:commit | git:stash | git:reset | git:clean | git:checkout | git:restore | git:switch) ;;
    git:merge | git:rebase | git:pull | git:cherry-pick | git:revert | git:am | git:mv | git:rm) ;;
    git:update-index | git:read-tree) ;;
    jj:commit | jj:ci | jj:describe | jj:desc | jj:new | jj:edit | jj:squash | jj:split | jj:absorb) ;;
    jj:abandon | jj:restore | jj:undo | jj:rebase) ;;
    *) exit 1 ;;
  esac
  if [ "$name" = jj ]; then
    [ "$("$real" root --ignore-working-copy)" -ef "$PI_LOOKOUT_CAST_ROOT" ]
  else
    casts=$(unset GIT_DIR; "$real" -C "$PI_LOOKOUT_CAST_ROOT" rev-parse --absolute-git-dir)
    [ "$("$real" rev-parse --absolute-git-dir)" -ef "$casts" ]
  fi
)

if is_refused "$@" >/dev/null 2>&1 </dev/null; then
  echo "materia: $name may not stage, commit or discard changes here: the tree can hold the user's work." >&2
  echo "Change the files only, with plain mv and rm. The pipeline makes the checkpoint." >&2
  exit 1
fi
exec "$real" "$@"
