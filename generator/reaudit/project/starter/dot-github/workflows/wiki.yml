# Checks each pull request, publishes main as `latest`, and freezes each tag as an edition.
# It needs no data: commit build/.
#
# Once, in the repository's settings:
# - Set the Actions variable REAUDIT_URL to where pip finds your reaudit: git+https://HOST/PATH@COMMIT
# - After the first run, set Pages to deploy from the branch gh-pages.
name: Wiki
on:
  pull_request:
  push:
    branches: [main, master]
    tags: ["*"]
permissions:
  contents: read
env:
  REAUDIT_URL: ${{ vars.REAUDIT_URL }}
  NO_MKDOCS_2_WARNING: "1"
jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install
        run: pip install "reaudit @ ${REAUDIT_URL:?set this Actions variable}"
      - name: Say what changed
        run: reaudit diff "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Check the claims
        run: reaudit check --base "$BASE"
  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    concurrency: publish
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install
        run: pip install "reaudit[editions] @ ${REAUDIT_URL:?set this Actions variable}"
      - uses: actions/cache@v4
        with:
          path: .reaudit/charts
          key: charts-${{ github.sha }}
          restore-keys: charts-
      - name: Publish
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          export SITE_URL="${SITE_URL:-https://$GITHUB_REPOSITORY_OWNER.github.io/${GITHUB_REPOSITORY#*/}/}"
          if [ "$GITHUB_REF_TYPE" != tag ]; then
            mike deploy latest
            mike set-default --push latest
          elif mike list "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            echo "The edition $GITHUB_REF_NAME is frozen. Use a new tag." >&2
            exit 1
          else
            mike deploy --push "$GITHUB_REF_NAME"
          fi
        env:
          SITE_URL: ${{ vars.SITE_URL }}
