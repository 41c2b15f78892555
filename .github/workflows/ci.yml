name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        targets: [lint test, wheel]
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # The tests of public models are skipped, as the runner has no `shared` folder.
      - run: make ${{ matrix.targets }}
      - if: matrix.targets == 'wheel'
        uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
