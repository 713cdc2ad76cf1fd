site_name: convexlin
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
hooks: [docs/hooks.py, docs/mathml.py]
extra_css: [manual.css]
exclude_docs: |
  *.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            inherited_members: [__init__]
            extensions: [docs/docstrings.py]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Getting started: index.md
  - Models:
      - models/least-squares.md
      - models/logistic.md
      - models/softmax.md
      - models/perceptron.md
      - models/hard-margin-svm.md
      - models/soft-margin-svm.md
      - models/kernel-svm.md
      - models/poisson.md
      - models/quantile.md
      - models/huber.md
      - models/svr.md
      - models/nu-svm.md
      - models/one-class-svm.md
      - models/kernel-ridge.md
      - models/kernel-logistic.md
      - losses.md
  - Your own problem:
      - your-own-problem.md
      - dualize.md
  - Solving:
      - solving.md
      - formulations.md
      - inference.md
      - several-fits.md
      - estimators.md
  - Checking:
      - certificates.md
      - auditing.md
      - proofs.md
  - Teaching:
      - teaching.md
      - plots.md
  - Files:
      - command-line.md
      - files.md
      - saved-models.md
  - Reference:
      - performance.md
      - limits.md
      - architecture.md
      - api.md
