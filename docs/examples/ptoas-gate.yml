# For a repository that builds ptoas: fail a pull request on what it breaks. Copy it to .github/workflows/.
name: ptofuzz

on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  PTOFUZZ: git+https://github.com/OWNER/ptofuzz@COMMIT # Or the path of a clone. Pin it: it decides the programs.
  NEW: build/tools/ptoas/ptoas # This pull request's binary.
  OLD: /opt/ptoas/bin/ptoas # The main branch's, or the last release's.

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Your steps that put the binaries at $NEW and $OLD go here.
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install "$PTOFUZZ"
      - run: ptofuzz gate --ptoas "$NEW" --baseline-ptoas "$OLD"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: gate-results
          path: gate-results
