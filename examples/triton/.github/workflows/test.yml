# Runs the GPU tests on a runner that has no GPU. Set the repository variable WARPCHECK_WHEEL to the
# URL of a wheel that `./dev wheel` made.
name: Test kernels
on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        arch: [sm_80, sm_90]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip

      - name: Install
        env:
          WARPCHECK_WHEEL: ${{ vars.WARPCHECK_WHEEL }}
        run: pip install -r requirements.txt "$WARPCHECK_WHEEL"

      - name: Test
        run: pytest -n auto --warpcheck --warpcheck-options="--arch ${{ matrix.arch }}"
