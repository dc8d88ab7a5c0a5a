site_name: dberm_pymc
site_description: Bout analysis of operant responding in extinction
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation:
  anchors: warn
nav:
  - Bouts, parameters and measures: index.md
  - From a rig's folder to a paragraph: walkthrough.md
  - Verdicts and warnings: verdicts.md
  - Reading data: reading.md
  - Designs and planning: designs.md
  - Figures: figures.md
  - Files and methods: results.md
  - The model: model.md
  - Python reference: reference.md
  - Calibration: calibration.md
  - Performance: performance.md
  - For developers:
      - Development: development.md
      - The sampler: sampler.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            filters: ["!^_"]
