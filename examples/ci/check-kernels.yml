# A GitHub Actions job that runs a CMake project's CUDA tests under lanestep's checkers, on a runner
# with no GPU. Copy it to .github/workflows/, and set the variable LANESTEP_REPOSITORY to the
# owner/name of the copy of lanestep that you use.
name: check kernels
on: [push, pull_request]
jobs:
  check:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.LANESTEP_REPOSITORY }}
          path: .lanestep
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: lanestep-${{ hashFiles('.lanestep/src/**') }}
      - name: Install lanestep and nvcc
        run: |
          .lanestep/scripts/setup
          .lanestep/scripts/build -DLANESTEP_BUILD_TESTS=OFF
          echo "$PWD/.lanestep/build/bin" >> "$GITHUB_PATH"
          echo "$PWD/.lanestep/.tools/cuda/bin" >> "$GITHUB_PATH"
      - name: Build with debug information
        run: |
          cmake -S . -B out -DCMAKE_CUDA_ARCHITECTURES=90
          lanestep build cmake --build out
      - name: Run the tests under every checker
        run: lanestep check --sarif findings.sarif ctest --test-dir out --output-on-failure
      - if: always() && hashFiles('findings.sarif') != ''
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: findings.sarif
