name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  full-check:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        stages: [test benchmarks, asan, tsan, toolchains packages plugins compilers optimised clhpp fuzz conan]
    steps:
      - uses: actions/checkout@v4
      - if: contains(matrix.stages, 'conan')
        run: apt-get update && apt-get install -y pipx && PIPX_BIN_DIR=/usr/local/bin pipx install conan
      - run: scripts/full-check ${{ matrix.stages }}
