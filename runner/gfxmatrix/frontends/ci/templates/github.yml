<% macro checkout(compiles=false) %>
      # Without git, the checkout would be an archive that has no commit and no submodules.
      - name: Add what the image lacks
        if: job.container.id
        run: |
          << containers.add_programs(scripts.build_programs if compiles else []) | indent(10) >>
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: << "recursive" if ci.submodules else "false" >>
      - name: Let git read the checkout from inside the container
        if: job.container.id
        run: |
          if command -v git > /dev/null; then
            git config --global --add safe.directory "$GITHUB_WORKSPACE"
            git config --global --add safe.directory "$GITHUB_WORKSPACE/*"
          fi
<%- endmacro %>
<% macro ccache(action, condition) %>
      - uses: actions/cache/<< action >>@v4
        if: ${{ << condition >> }}
        with:
          path: << containers.CCACHE >>
          key: ccache-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
<%- if action == "restore" %>

          restore-keys: ccache-${{ matrix.name }}-
<%- endif %>
<%- endmacro %>
<% macro toolchains(action, condition) %>
      - uses: actions/cache/<< action >>@v4
<% if action == "restore" %>
        id: toolchains
<% endif %>
        if: ${{ << condition >> }}
        with:
          path: << hosted.TOOLCHAINS >>
          key: ${{ matrix.toolchains_key }}
<%- endmacro %>
<% macro upload_results(condition) %>
      - uses: actions/upload-artifact@v4
        if: << condition >>
        with:
          name: results-${{ matrix.name }}
          path: << RESULTS >>
          overwrite: true
<%- endmacro %>
<% macro plain_machine() %>
    runs-on: << labels | json >>
<%- if ci.image %>

    container: << ci.image | json >>
<%- endif %>
<%- endmacro %>
# Written by `gfxmatrix ci github`. The jobs come from the matrix file when the workflow runs.
name: gfxmatrix

on:
  push:
    branches: << ci.branches | json >>
  pull_request:
  workflow_dispatch:
    inputs:
      tier:
        description: The tier to run
        type: string
  workflow_call:
    inputs:
      tier:
        type: string

permissions:
  contents: read

concurrency:
  group: gfxmatrix-${{ github.workflow }}-${{ github.ref }}-${{ inputs.tier }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  GFXMATRIX_TIER: ${{ inputs.tier || '<< tier >>' }}

defaults:
  run:
    shell: bash

jobs:
  plan:
<< plain_machine() >>
    timeout-minutes: 30
    outputs:
      builds: ${{ steps.plan.outputs.builds }}
      tests: ${{ steps.plan.outputs.tests }}
    steps:
<< checkout() >>
      - name: List the jobs
        id: plan
        run: |
          << plan | indent(10) >>

  build:
    name: ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.builds != '{"include":[]}'
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.builds) }}
    runs-on: ${{ matrix.labels }}
    container:
      image: ${{ matrix.image }}
      options: --user root
    timeout-minutes: << ci.timeout_minutes >>
    steps:
<< checkout(true) >>
<< ccache("restore", "matrix.image") >>
      - name: Compile
        env:
          JOB_CELLS: ${{ join(matrix.cells, ' ') }}
          GFXMATRIX_IMAGE: ${{ matrix.image }}
          GFXMATRIX_ARTIFACT: results-${{ matrix.name }}
        run: |
          << scripts.build | indent(10) >>
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: << BUILDS >>
          retention-days: 7
          overwrite: true
<< upload_results("failure()") >>
<< ccache("save", "!cancelled() && matrix.image") >>

  test:
    name: ${{ matrix.name }}
    needs: [plan, build]
    # One failed build must not hold back the cells of the others.
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.tests != '{"include":[]}' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.tests) }}
    runs-on: ${{ matrix.labels }}
    container:
      image: ${{ matrix.image }}
      # Only root can open /dev/kfd whichever number the host gives its render group.
      options: --user root ${{ matrix.container_options }}
    timeout-minutes: << ci.timeout_minutes + 15 >>
    steps:
<< checkout(scripts.compiles) >>
<% if scripts.compiles %>
<< ccache("restore", "matrix.image && !matrix.artifacts") >>
<% endif %>
<% if scripts.request.no_gpu %>
<< toolchains("restore", "matrix.toolchains_key") >>
      # The simulator is compiled for this very CPU, and hosted runners have several kinds.
      - name: Identify the machine
        id: machine
        if: matrix.toolchains_key
        run: |
          << hosted.IDENTIFY_MACHINE | indent(10) >>
      - uses: actions/cache/restore@v4
        id: simulator
        if: matrix.toolchains_key
        with:
          path: << hosted.SIMULATORS >>
          key: simulator-${{ matrix.toolchains_key }}-${{ steps.machine.outputs.key }}-
          restore-keys: simulator-${{ matrix.toolchains_key }}-${{ steps.machine.outputs.key }}-
<% endif %>
      - uses: actions/download-artifact@v5
        if: matrix.artifacts
        with:
          pattern: ${{ matrix.artifacts }}
          path: << BUILDS >>
          merge-multiple: true
      - name: Test
        id: test
        timeout-minutes: << ci.timeout_minutes >>
        env:
          JOB_CELLS: ${{ join(matrix.cells, ' ') }}
          JOB_REQUIRE: ${{ matrix.require }}
          JOB_INSTALL: ${{ join(matrix.install, ' ') }}
          JOB_SHARD: ${{ matrix.shard }}
          JOB_DURATIONS: ${{ matrix.durations }}
          JOB_BUILDS: ${{ matrix.artifacts }}
          GFXMATRIX_IMAGE: ${{ matrix.image }}
          GFXMATRIX_ARTIFACT: results-${{ matrix.name }}
        run: |
          << scripts.test(containers.NOTE_PROCESS, *([hosted.NOTE_INSTALLED] if scripts.request.no_gpu else [])) | indent(10) >>
      # In a container, the signal that ends a step goes to `docker exec`, which hands it to nobody.
      - name: Let a cancelled run finish its results
        if: always() && job.container.id
        timeout-minutes: 2
        run: |
          << containers.STOP_NOTED_PROCESS | indent(10) >>
<< upload_results("always()") >>
<% if scripts.request.no_gpu %>
<< toolchains("save", "!cancelled() && matrix.toolchains_key && steps.test.outputs.installed && steps.toolchains.outputs.cache-hit != 'true'") >>
      - name: See whether a simulator was built
        id: built
        if: ${{ !cancelled() && matrix.toolchains_key }}
        env:
          PREFIX: simulator-${{ matrix.toolchains_key }}-${{ steps.machine.outputs.key }}-
        run: |
          << hosted.NAME_SIMULATORS | indent(10) >>
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && steps.built.outputs.key && steps.built.outputs.key != steps.simulator.outputs.cache-matched-key }}
        with:
          path: << hosted.SIMULATORS >>
          key: ${{ steps.built.outputs.key }}
<% endif %>
<% if scripts.compiles %>
<< ccache("save", "!cancelled() && matrix.image && !matrix.artifacts") >>
<% endif %>

  merge:
    needs: [plan, test]
    # A skipped job would count as a passed check.
    if: always()
<< plain_machine() >>
    timeout-minutes: 30
    steps:
<< checkout() >>
      - uses: actions/download-artifact@v5
        with:
          pattern: results-*
          path: << RESULTS >>
      # The checkout is the pull request merged into its base, which is the first parent.
      - name: Find the base
        id: base
        if: github.event_name == 'pull_request'
        run: git cat-file commit HEAD | sed -n '2s/^parent /commit=/p' >> "$GITHUB_OUTPUT"
      # A pull request, from a fork too, can read its base branch's caches, and can replace none.
      - uses: actions/cache/restore@v4
        if: steps.base.outputs.commit
        with:
          path: << BASE >>
          key: << scripts.base_key >>/${{ env.GFXMATRIX_TIER }}/${{ steps.base.outputs.commit }}/
          restore-keys: |
            << scripts.base_key >>/${{ env.GFXMATRIX_TIER }}/${{ steps.base.outputs.commit }}/
            << scripts.base_key >>/${{ env.GFXMATRIX_TIER }}/
      - name: Merge
        env:
          JOB_BASE: ${{ steps.base.outputs.commit }}
        run: |
          << scripts.merge | indent(10) >>
      - name: Show the summary
        if: always()
        run: head -c 1000000 << REPORT >>/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: << REPORT >>
          overwrite: true
      - name: Keep the results for later pull requests
        id: keep
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
        run: |
          if [ -n "$(ls -A << RESULTS >>)" ]; then
            cp -r << RESULTS >> << BASE >>
            echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
          fi
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && steps.keep.outputs.commit }}
        with:
          path: << BASE >>
          key: << scripts.base_key >>/${{ env.GFXMATRIX_TIER }}/${{ steps.keep.outputs.commit }}/${{ github.run_id }}-${{ github.run_attempt }}
      - name: Fail if a job did
        if: needs.test.result != 'success'
        run: exit 1
