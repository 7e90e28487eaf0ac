name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.engine }}, Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - engine: Elasticsearch 8
            image: docker.elastic.co/elasticsearch/elasticsearch:8.19.17
            python: "3.11"
          - engine: Elasticsearch 9
            image: docker.elastic.co/elasticsearch/elasticsearch:9.4.3
            python: "3.13"
          - engine: OpenSearch 2.19
            version: 2.19.1
            python: "3.12"
          - engine: OpenSearch 3
            version: 3.5.0
            python: "3.11"
    env:
      ESQAC_TEST_IMAGE: ${{ matrix.image }}
      ESQAC_ENGINE_VERSION: ${{ matrix.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: pyproject.toml
      - run: .ci/run
