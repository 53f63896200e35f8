#!/usr/bin/env bash
# Install a wheel outside the checkout with other versions than the pinned ones, and run a few tests of each library.
#
#     tests/install/versions.sh lowest-direct|highest PYTHON [PYTEST ARGUMENTS]
#
# `lowest-direct` takes each dependency at its lower bound in pyproject.toml, and `highest` at its newest release.
# PYTHON is a version or an interpreter. It needs uv.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
resolution=$1
python=$(uv python find --no-project "$2")
shift 2
[ $# != 0 ] || mapfile -t smoke < <(grep '^tests/' "$root/tests/install/smoke.txt")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH VIRTUAL_ENV UV_PYTHON UV_PROJECT_ENVIRONMENT

# As plain requirements, the dependencies are direct, and the project's pins do not apply.
"$python" - "$root/pyproject.toml" <<'END'
import pathlib, sys, tomllib
settings = tomllib.loads(pathlib.Path(sys.argv[1]).read_text("utf-8"))
extras = settings["project"]["optional-dependencies"]
tools = [pin for pin in settings["tool"]["uv"]["constraint-dependencies"] if pin.split("==")[0] in settings["dependency-groups"]["dev"]]
wanted = [*settings["project"]["dependencies"], *extras["cluster"], *extras["datasets"], *tools]
pathlib.Path("requirements.txt").write_text("\n".join(wanted))
END
uv venv --quiet --python "$python" env
uv pip install --quiet --python env --resolution "$resolution" --requirements requirements.txt
uv pip install --quiet --python env --no-deps "$root"

cd "$root"
"$work/env/bin/pytest" --quiet -p no:cacheprovider -W default "${smoke[@]}" "$@"
echo "passed: $resolution on $("$python" -V) ($SECONDS s)"
