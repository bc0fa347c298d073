# Finds a Python for bootstrap.py, which lies beside this file, and passes it the arguments.
script="${0%/*}/bootstrap.py"
for python in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; then
        exec "$python" -I "$script" "$@"
    fi
done
# uv knows of Pythons that are not on the PATH, and fetches one if its settings allow that.
if command -v uv >/dev/null; then
    echo "finding a Python with uv"
    if python=$(uv run --quiet --no-project --python '>=3.11' python -I -c 'import sys; print(sys.executable)' 2>/dev/null); then
        exec "$python" -I "$script" "$@"
    fi
    echo 'It needs Python 3.11 or newer, and uv could not get one. Run `uv python install`.' >&2
else
    echo "It needs Python 3.11 or newer. Install that, or uv, and put it on the PATH." >&2
fi
exit 1
