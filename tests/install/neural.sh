#!/usr/bin/env bash
# Test the extra `neural` in an environment of its own: tests/install/neural.sh FOLDER [PYTEST ARGUMENTS]
#
# pip installs PyTorch, since it follows the machine's settings to a CPU build where there is one. uv does not, and
# would fetch 3 GB of CUDA. It needs uv for the rest.
set -euo pipefail
cd "$(dirname "$0")/../.."
folder=$1
shift
[ -x "$folder/bin/pip" ] || python3 -m venv --clear "$folder"
"$folder/bin/pip" install --quiet --no-deps --no-compile "$(grep -o 'torch==[0-9.]*' pyproject.toml)"
uv pip install --quiet --python "$folder/bin/python" --editable ".[cluster,neural]" pytest hypothesis
"$folder/bin/python" -c "import sentence_transformers"  # or the tests would skip
"$folder/bin/pytest" --quiet tests/neural --durations 3 "$@"
