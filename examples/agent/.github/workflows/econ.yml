name: econ
on:
  pull_request:
jobs:
  gate:
    # A pull request from a fork or from Dependabot has no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt
      # With exec, a cancellation's signal reaches pytest, which then writes its reports.
      - run: exec pytest -n auto --econ-baseline=baselines/agent.json --econ-max-cost=1 --econ-dir=econ-run
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: always() && hashFiles('econ-run/report.md') != ''
        run: cat econ-run/report.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: econ-run
          path: econ-run
