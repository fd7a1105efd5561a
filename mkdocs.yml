site_name: evokern
site_dir: build/site
use_directory_urls: false  # so that the pages open from the disk
hooks: [docs/_site.py]
watch: [README.md, CHANGELOG.md, src]

theme: {name: readthedocs, highlightjs: false, navigation_depth: 3}
extra_css: [docs/_site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /benchmarks/

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: "#"}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: ["docs/_site.py:ComputedDocstrings"]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            line_length: 90

# The site is laid out like the repository, so that each link works in both.
nav:
  - Start: README.md
  - Tutorials:
      - Analyse a designed experiment: docs/tutorials/design.md
      - Run a campaign: docs/tutorials/campaign.md
      - Fit and test a law: docs/tutorials/law.md
      - Read a kernel: docs/tutorials/kernels.md
  - How to:
      - Fit a model: docs/guide.md
      - Read tables and files: docs/tables.md
      - Explain a model: docs/explaining.md
      - Fit or find a law: docs/laws.md
      - Read the report: docs/report.md
      - Handle noise and uncertainty: docs/noise.md
      - Choose the next experiments: docs/campaigns.md
      - Write kernels: docs/kernels.md
      - Fit large tables: docs/scale.md
      - Save and resume: docs/model-files.md
      - Deploy a model: docs/deploying.md
  - Reference:
      - Commands: docs/commands.md
      - Every flag: docs/reference/flags.md
      - Python API: docs/api.md
      - EvolvedKernelRegressor: docs/reference/regressor.md
      - EvolvedKernelClassifier: docs/reference/classifier.md
      - Kernel networks: docs/reference/networks.md
      - Functions: docs/reference/functions.md
      - evokern.kernels: docs/reference/kernels.md
      - evokern.plots: docs/reference/plots.md
      - evokern.search: docs/reference/search.md
      - Glossary: docs/glossary.md
      - Changelog: CHANGELOG.md
  - Methods and measurements:
      - Methods: docs/methods.md
      - Sampling on small tables: docs/sampling.md
      - Accuracy: docs/accuracy.md
      - Speed: docs/speed.md
      - The two papers: docs/papers.md
      - The file format: docs/file-format.md
      - Architecture: docs/architecture.md
