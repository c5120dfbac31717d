# Fails a pull request that changes files which another agent has claimed. Make it a required check.
# It needs no secret, and runs none of the pull request's code.
name: turgit claims

on: pull_request

permissions:
  contents: read

env:
  TURGIT_SPEC: INSTALL_SPEC

jobs:
  claims:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - name: Fetch the commits and the state
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          # shellcheck disable=SC2016 # git's own shell reads the token, so that it is on no command line
          helper='!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'
          git clone --quiet -c "credential.helper=$helper" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" project
          cd project
          git fetch --quiet origin "+refs/pull/$NUMBER/head:refs/remotes/pull"
          state=$(git ls-remote origin STATE_REF)
          if [ -n "$state" ]; then git fetch --quiet origin +STATE_REF:refs/tur/state; fi
      - name: Install turgit
        working-directory: project
        run: |
          python3 -m venv "$RUNNER_TEMP/turgit"
          "$RUNNER_TEMP/turgit/bin/pip" install --quiet "$TURGIT_SPEC"
      - name: Check the claims
        working-directory: project
        run: |
          "$RUNNER_TEMP/turgit/bin/tur" guard --range "origin/$GITHUB_BASE_REF..refs/remotes/pull"
