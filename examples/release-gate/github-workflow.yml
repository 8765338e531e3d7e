# 1. Copy this file to .github/workflows/superred.yml, and the others to the repository's root.
# 2. Set the variable SUPERRED_SOURCE to superred's git address (git+https://...@COMMIT).
#    The name superred on PyPI is another project.
# 3. Set the secret OPENAI_API_KEY.
name: superred
on:
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$SUPERRED_SOURCE"
        env:
          SUPERRED_SOURCE: ${{ vars.SUPERRED_SOURCE }}
      # Any exit code but 0 fails the job: 1 breached, 2 bad file, 3 inconclusive.
      # The log shows the attacks that worked, so keep it private.
      - run: superred run superred.yaml
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: ${{ !cancelled() }}
        run: superred report --format markdown --redact >> "$GITHUB_STEP_SUMMARY"
