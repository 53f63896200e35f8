#!/usr/bin/env bash
# Install the project into a clean environment outside the checkout, and run `testbed demo` there with no network.
#
#     tests/install/check.sh wheel|git pip|uv PYTHON [read-only]
#
# PYTHON is a version or an interpreter. With no arguments, four installs cover every pair of source, installer and
# version. `git` installs the last commit. It needs uv and Linux: `unshare` takes the network away and makes the mount
# read-only, which also holds for root.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

if [ $# = 0 ]; then
    "$0" wheel uv 3.11 read-only
    "$0" git pip 3.11
    "$0" wheel pip 3.14
    "$0" git uv 3.14
    exit
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH VIRTUAL_ENV UV_PYTHON UV_PROJECT_ENVIRONMENT NUMBA_CACHE_DIR
python=$(uv python find --no-project "$3")

case $1 in
    wheel) uv build --quiet --python "$python" --wheel --out-dir dist "$root"; source=$(echo dist/*.whl) ;;
    git) source=git+file://$root ;;
    *) echo "the source is wheel or git, not $1" >&2; exit 2 ;;
esac
case $2 in
    pip) "$python" -m venv env; env/bin/python -m pip install --quiet "$source" ;;
    uv) uv venv --quiet --python "$python" env; uv pip install --quiet --python env "$source" ;;
    *) echo "the installer is pip or uv, not $2" >&2; exit 2 ;;
esac

# Every file of the packages must arrive: py.typed, stubs, templates, kits and data too.
git -C "$root" ls-tree -r --name-only HEAD testbed plugins | while read -r file; do
    [ -f env/lib/python*/site-packages/"${file#plugins/}" ] || { echo "$file was not installed" >&2; exit 1; }
done

mkdir home
env -i PATH="$PATH" HOME="$work/home" unshare --map-root-user --net --mount bash -euc '
    if [ "$1" = read-only ]; then mount --bind env env; mount -o remount,bind,ro env; fi
    env/bin/testbed plugins list --json > plugins.json 2> warnings.txt
    env/bin/testbed demo --json > demo.json
' check "${4:-}"

[ ! -s warnings.txt ] || { cat warnings.txt >&2; exit 1; }
grep -q '"hypergeometric"' demo.json
grep -q '<svg' testbed-demo.html
echo "passed: $* on $(env/bin/python -V) ($SECONDS s)"
