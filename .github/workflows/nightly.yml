name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

# One at a time, since each night goes on from the cache of the one before.
concurrency:
  group: nightly

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 160
    permissions:
      contents: read
      issues: write
    env:
      # Not crashes/: its findings are ptoas's, and do not belong in this tracker.
      CRASHES: nightly/crashes
      STATE: nightly/state
      # A cache cannot be overwritten, so each run saves its own and restores the latest.
      CACHE_KEY: nightly-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install .
      - uses: actions/cache/restore@v4
        with:
          path: nightly
          key: ${{ env.CACHE_KEY }}
          restore-keys: nightly-
      - name: Fuzz
        id: fuzz
        timeout-minutes: 135
        # Exit code 1 means findings, which the next steps report.
        run: ptofuzz run --time 2h --crashes "$CRASHES" --state "$STATE" || test $? -eq 1
      - name: File issues
        if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        timeout-minutes: 15
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: ptofuzz file --repo "$GITHUB_REPOSITORY" --submit --crashes "$CRASHES" --state "$STATE"
      - uses: actions/cache/save@v4
        if: ${{ always() && steps.fuzz.outcome != 'skipped' }}
        with:
          path: nightly
          key: ${{ env.CACHE_KEY }}
      - name: Write the report
        if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        run: ptofuzz report -o report.html --crashes "$CRASHES" --state "$STATE"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        with:
          name: report
          path: |
            report.html
            nightly/crashes
