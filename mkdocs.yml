site_name: cellconsole
theme: readthedocs
use_directory_urls: false
hooks: [docs/screenshots_hook.py]
exclude_docs: |
  *.py
  *.yaml
  __pycache__/
validation: {anchors: warn, omitted_files: warn}
nav:
  - index.md
  - tutorial.md
  - operator.md
  - How to:
      - how-to/ship-a-checkpoint.md
      - how-to/pick-a-checkpoint.md
      - how-to/evaluate-a-generalist.md
      - how-to/when-the-gate-blocks.md
      - how-to/record-forces.md
      - how-to/pass-an-acceptance.md
      - how-to/change-a-running-study.md
      - how-to/grade-the-clips.md
      - how-to/run-overnight.md
      - how-to/run-several-cells.md
      - how-to/watch-over-ssh.md
      - how-to/script-it.md
      - how-to/wire-a-plc.md
      - how-to/use-lerobot.md
      - how-to/use-openpi.md
      - how-to/use-ros2.md
      - how-to/write-a-driver.md
      - analyze.md
      - screen.md
      - shadow.md
      - rollout.md
  - troubleshooting.md
  - glossary.md
  - Reference:
      - reference/commands.md
      - reference/protocol-keys.md
      - reference/cell-keys.md
      - reference/api.md
      - protocols.md
      - planning.md
      - wiring.md
      - handshake.md
      - evidence.md
      - formats.md
  - Explanations:
      - statistics.md
      - blinding.md
      - architecture.md
      - benchmarks.md
