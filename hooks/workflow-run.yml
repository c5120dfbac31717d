# Works on the plan in several jobs at once, and opens a pull request for each task. Start it from the Actions tab.
# The jobs share the plan through this repository alone. For more or fewer, edit the matrix.
#
# Secrets:
#   The key of the agent that you run: ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or COPILOT_GITHUB_TOKEN.
#   TUR_GITHUB_TOKEN: a token with the permissions below. Without it the job's own token is used. Its pull requests
#   start no CI, and the repository's settings must allow Actions to create them.
name: turgit run

on:
  workflow_dispatch:
    inputs:
      agent:
        description: "claude, codex, gemini, copilot, opencode, or the NAME of a setting agents.NAME"
        default: claude
        required: true
      label:
        description: Only tasks with this label
        required: false

permissions:
  contents: write # the tasks' branches, the backups and the state
  pull-requests: write
  checks: read # CI results
  statuses: read
  actions: read # the logs of failed jobs

env:
  TURGIT_SPEC: INSTALL_SPEC

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix:
        job: [1, 2, 3]
    env:
      AGENT: ${{ inputs.agent }}
      LABEL: ${{ inputs.label }}
    steps:
      - name: Clone
        env:
          GH_TOKEN: ${{ secrets.TUR_GITHUB_TOKEN || github.token }}
        run: |
          # shellcheck disable=SC2016 # git's own shell reads the token, so that it is on no command line
          helper='!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'
          git clone --quiet -c "credential.helper=$helper" \
            -c user.name=turgit -c user.email=turgit@users.noreply.github.com \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" project
      - name: Install turgit and the agent
        working-directory: project
        run: |
          python3 -m venv "$RUNNER_TEMP/turgit"
          "$RUNNER_TEMP/turgit/bin/pip" install --quiet "$TURGIT_SPEC"
          # Only turgit's commands go on the PATH, so that the project keeps its own Python.
          mkdir "$RUNNER_TEMP/turgit/commands"
          ln -s "$RUNNER_TEMP"/turgit/bin/{tur,git-tur} "$RUNNER_TEMP/turgit/commands"
          echo "$RUNNER_TEMP/turgit/commands" >> "$GITHUB_PATH"
          for name in ${AGENT//,/ }; do
            case $name in
              claude) npm install --global @anthropic-ai/claude-code ;;
              codex) npm install --global @openai/codex ;;
              gemini) npm install --global @google/gemini-cli ;;
              copilot) npm install --global @github/copilot ;;
              opencode) npm install --global opencode-ai ;;
            esac
          done
      - name: Run
        working-directory: project
        env:
          GH_TOKEN: ${{ secrets.TUR_GITHUB_TOKEN || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
        # --trust allows the plan's commands and the settings, which only people with write access can change.
        run: |
          tur init --remote origin --remote-ref STATE_REF
          tur run --pr --backup --trust --until 5h --with "$AGENT" ${LABEL:+--label "$LABEL"}
