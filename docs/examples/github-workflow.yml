# Copy to .github/workflows/kernels.yml, and set the variables WARPSMITH_URL (the git address of warpsmith) and
# WARPSMITH_COMMIT under Settings, Secrets and variables, Actions. It needs no GPU and no key.
name: kernels

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  actions: read # The upload of annotations needs it in a private repository.
  security-events: write # For the annotations.

env:
  TASKS: kernels
  SAVED: kernels/scores.json

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4

      - name: Restore warpsmith's package
        id: package
        uses: actions/cache/restore@v4
        with:
          path: ~/warpsmith-package
          key: warpsmith-ubuntu-24.04-${{ vars.WARPSMITH_COMMIT }}

      - name: Build the package, once for each commit of warpsmith
        if: steps.package.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.WARPSMITH_URL }}
          COMMIT: ${{ vars.WARPSMITH_COMMIT }}
        run: |
          git clone "$URL" ~/warpsmith
          git -C ~/warpsmith checkout --detach "$COMMIT"
          ~/warpsmith/scripts/package ~/warpsmith-package

      - name: Keep the package, whatever the gate says
        if: steps.package.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/warpsmith-package
          key: ${{ steps.package.outputs.cache-primary-key }}

      # A commit of warpsmith installs one version of CUDA, so pinning it keeps the saved times comparable.
      - name: Install warpsmith and CUDA
        run: |
          sudo apt-get update
          sudo apt-get install --yes ~/warpsmith-package/warpsmith_*.deb
          /usr/share/warpsmith/install-toolkit "$RUNNER_TEMP/cuda"
          echo "CUDA_HOME=$RUNNER_TEMP/cuda" >>"$GITHUB_ENV"

      - name: Restore the scores of what has not changed
        uses: actions/cache@v4
        with:
          path: ~/.cache/warpsmith/scores-1
          key: warpsmith-scores-${{ github.sha }}
          restore-keys: warpsmith-scores-

      - name: Gate
        run: >-
          warpsmith score "$TASKS" --device emulator --against "$SAVED" --strict
          --save score/scores.json --sarif score/score.sarif --markdown score/summary.md --html score/score.html

      - name: Summarise
        if: ${{ !cancelled() && hashFiles('score/summary.md') != '' }}
        run: cat score/summary.md >>"$GITHUB_STEP_SUMMARY"

      - name: Annotate the lines at fault
        if: ${{ !cancelled() && hashFiles('score/score.sarif') != '' }}
        continue-on-error: true # A private repository may have no code scanning.
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: score/score.sarif
          category: warpsmith

      # To accept a change, commit the scores.json from here.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: score
          path: score
