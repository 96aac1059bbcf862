name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

# One at a time, since each night goes on from the one before.
concurrency:
  group: nightly

env:
  # Holds the findings and the state between the nights. A cache may be evicted, and an artifact expires.
  BRANCH: nightly-state

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 160
    permissions:
      contents: read
      issues: write
    outputs:
      restored: ${{ steps.restore.outputs.commit }}
      artifact: ${{ steps.upload.outputs.artifact-id }}
    env:
      # Not crashes/: its findings are ptoas's, and do not belong in this tracker.
      CRASHES: nightly/crashes
      STATE: nightly/state
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # Every branch, so that a missing one means a first night and never a failed fetch.
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install .
      - name: Restore the state
        id: restore
        shell: bash
        run: |
          mkdir -p nightly
          if commit=$(git rev-parse --quiet --verify "origin/$BRANCH"); then
            git archive "$commit" | tar -x -C nightly
          fi
          echo "commit=$commit" >> "$GITHUB_OUTPUT"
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
      - uses: actions/upload-artifact@v7
        id: upload
        if: ${{ always() && steps.fuzz.outcome != 'skipped' }}
        with:
          name: nightly-${{ github.run_attempt }}
          path: nightly
          include-hidden-files: true
      - name: Write the report
        if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        run: ptofuzz report -o report.html --crashes "$CRASHES" --state "$STATE"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.fuzz.outcome != 'skipped' }}
        with:
          name: report-${{ github.run_attempt }}
          path: report.html

  # A job of its own, so that no emitted code runs beside a token that may push.
  keep:
    needs: fuzz
    if: ${{ always() && needs.fuzz.outputs.artifact != '' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          artifact-ids: ${{ needs.fuzz.outputs.artifact }}
          merge-multiple: true
          path: nightly
      - name: Keep the state
        id: keep
        shell: bash
        env:
          RESTORED: ${{ needs.fuzz.outputs.restored }}
        # The branch has one commit, so that clones stay small. It is replaced only if this night began from it.
        run: |
          git add --force nightly
          tree=$(git write-tree --prefix=nightly/)
          commit=$(git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit-tree "$tree" -m "The state after run $GITHUB_RUN_ID")
          git push --force-with-lease="$BRANCH:$RESTORED" origin "$commit:refs/heads/$BRANCH"
