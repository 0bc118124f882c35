name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests mount file systems, and register qemu-user in binfmt_misc.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  package:
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      # As a user builds it, so that a newer compiler's warning is no error.
      - run: CI='' ./dev package
      - run: sudo apt-get install --yes ./build/krepro_*.deb && krepro --version
      - uses: actions/upload-artifact@v4
        with:
          name: krepro-${{ matrix.architecture }}
          path: build/krepro_*.deb
          if-no-files-found: error
