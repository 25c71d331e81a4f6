PYTHON ?= python3
BIN := .venv/bin
# Two processes with a thread each: more would only spin, waiting for one another.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup

.PHONY: setup demo test test-journeys test-cluster lint bench constraints

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[video,dev]'
	touch $@

demo: setup
	$(BIN)/crosscam demo $(ARGS)

test: setup
	$(PYTEST) $(ARGS)

# Whole ways through a served site, a browser and real video.
test-journeys: setup
	$(PYTEST) -m journey $(ARGS)

# Needs root: it makes hosts in network namespaces.
test-cluster: setup
	$(BIN)/pytest -m cluster tests/cluster_up $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# AGAINST names another checkout to compare with.
# DATA names a folder with data/, models/ and video/, and adds the benchmarks on real data.
bench: setup
	$(BIN)/python -m benchmarks.against $(AGAINST)
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.cost
	$(BIN)/python -m benchmarks.fit
	$(BIN)/python -m benchmarks.layouts
	$(BIN)/python -m benchmarks.gallery $(if $(AGAINST),--against $(AGAINST))
	$(BIN)/python -m benchmarks.console $(if $(DATA),--video $(DATA)/video/MOT16-09.mp4)
	$(BIN)/python -m benchmarks.description speed
	$(BIN)/python -m benchmarks.follows
	$(BIN)/python -m benchmarks.case_export
ifdef DATA
	$(BIN)/python -m benchmarks.ingest --models $(DATA)/models
	$(BIN)/python -m benchmarks.ingest_video $(DATA)
	$(BIN)/python -m benchmarks.footage $(DATA)
	$(BIN)/python -m benchmarks.clips $(DATA)
	$(BIN)/python -m benchmarks.live $(DATA)
	$(BIN)/python -m benchmarks.alerts $(DATA)/data/market1501-strong.parquet
endif

# Pins what .venv holds. Local suffixes go, so that any build of torch will do.
constraints:
	{ echo '# The versions that crosscam is tested with. `make constraints` rewrites this file.'; \
	  $(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools \
	  | sed 's/+.*//'; } > constraints.txt
