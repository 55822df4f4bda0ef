# Searches on four runners at once, and merges the shards into the committed suites.
# The run fails if a shard is missing, or if a committed test's result has changed.
name: casewright

on:
  workflow_dispatch:
  schedule:
    - cron: "0 3 * * 0"

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      # Your script, which installs casewright and writes build/compile_commands.json.
      - run: ci/prepare.sh
      - run: >-
          casewright gen -p build --time 20m
          --shard ${{ matrix.shard }}/${{ strategy.job-total }} -o shard
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: ci/prepare.sh
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: casewright merge shards/* -o casewright
      - uses: actions/upload-artifact@v4
        with:
          name: casewright
          path: casewright
