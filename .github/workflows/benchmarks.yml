# The regression gate. Base and head run in turns in one job, so that both meet the same machine.
#
# The runner needs a GPU to itself, the CUDA Toolkit, CMake, Ninja and g++. It runs the pull request's code:
# require approval for pull requests from forks.
name: benchmarks

on: pull_request

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: head
          persist-credentials: false

      - name: Build both
        run: |
          for side in base head; do
            cmake -S "$side" -B "$side/build" -G Ninja -DFIRTUNE_TESTS=OFF
            cmake --build "$side/build" --target firtune
          done

      # A benchmark that fails is in the results, where the gate judges it.
      - name: Bench in turns
        run: |
          rm -rf results
          mkdir -p results/base results/head
          turn=0
          for side in base head head base base head head base; do
            turn=$((turn + 1))
            output="results/$side/$turn.json"
            "$side/build/bin/firtune" bench ci --device cuda -o "$output" || test -s "$output"
          done

      - name: Compare
        run: |
          status=0
          head/build/bin/firtune compare results/base results/head \
            --markdown results/summary.md --junit results/junit.xml || status=$?
          cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
          head/build/bin/firtune report results/base results/head -o results/report.html
          if [ "$status" -eq 3 ]; then
            echo "::warning title=No verdict::The benchmarks could not be judged. The job summary says why."
            status=0
          fi
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmarks
          path: results
