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
      - uses: actions/checkout@v6
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-python@v6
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
    # A group keeps only its newest waiting job, so each tag needs a group of its own.
    concurrency: publish-${{ github.ref }}
    steps:
      - uses: actions/checkout@v6
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - name: Install
        run: pip install "reaudit[editions] @ ${REAUDIT_URL:?set this Actions variable}"
      - uses: actions/cache@v5
        with:
          path: .reaudit/charts
          key: charts-${{ github.sha }}
          restore-keys: charts-
      - name: Publish
        run: |
          if [ "$GITHUB_REF_TYPE" = tag ]; then
            reaudit check
          else
            # A claim that has fallen must show as fallen, so it does not hold the site back.
            reaudit check --any-status
            reaudit check || echo "::warning::Some standing claims do not hold. The site says so."
          fi
          owner="${GITHUB_REPOSITORY%%/*}" name="${GITHUB_REPOSITORY#*/}"
          address="https://${owner,,}.github.io/"
          [ "${name,,}" = "${owner,,}.github.io" ] || address="$address$name/"
          export SITE_URL="${SITE_URL:-$address}"
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          # Another job may push while this one builds. Then start again from what it pushed.
          for _ in 1 2 3; do
            git update-ref -d refs/heads/gh-pages
            git fetch --prune origin "+refs/heads/gh-pages*:refs/remotes/origin/gh-pages*"
            if [ "$GITHUB_REF_TYPE" != tag ]; then
              mike deploy latest
              mike set-default latest
            elif mike list "$GITHUB_REF_NAME" >/dev/null 2>&1; then
              echo "The edition $GITHUB_REF_NAME is frozen. Use a new tag." >&2
              exit 1
            else
              mike deploy "$GITHUB_REF_NAME"
            fi
            if git push origin gh-pages; then exit 0; fi
          done
          exit 1
        env:
          SITE_URL: ${{ vars.SITE_URL }}
