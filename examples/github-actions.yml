# Checks a CMake project's kernels on a runner that has no GPU. Copy it to .github/workflows, and
# set the repository variable WARPCHECK_REPOSITORY to warpcheck's git URL.
name: Check CUDA kernels
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  warpcheck:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.1-devel-ubuntu24.04
    steps:
      - name: Install warpcheck
        env:
          WARPCHECK_REPOSITORY: ${{ vars.WARPCHECK_REPOSITORY }}
        run: |
          apt-get update && apt-get install -y git
          git clone --depth 1 "$WARPCHECK_REPOSITORY" /opt/warpcheck
          /opt/warpcheck/dev build
          cmake --install /opt/warpcheck/build --prefix /usr/local

      - uses: actions/checkout@v4

      - name: Build
        run: |
          cmake -B build -DCMAKE_CUDA_ARCHITECTURES=80 -DCMAKE_CUDA_FLAGS="-lineinfo -g"
          cmake --build build --parallel

      - name: Check
        run: warpcheck --sarif warpcheck.sarif ctest --test-dir build --output-on-failure

      - name: Show the findings beside the code
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: warpcheck.sarif
