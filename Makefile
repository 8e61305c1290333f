PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict
# setuptools explains its editable installs at length, so their output is shown only if one fails.
QUIETLY := >.venv/install.log 2>&1 || { cat .venv/install.log; false; }
TORCH := 2.13.0
SOURCES := $(shell find app common data engine reports signals strategies studies -type f -not -path '*/__pycache__/*' | sort)
# The editable install links file by file, so it is redone whenever the list of files changes.
LINKED := .venv/linked-$(firstword $(shell echo $(SOURCES) | cksum))

.PHONY: setup demo docs generated lint test bench calibrate

setup: $(LINKED)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	@echo "Installing fedspeak and its libraries into .venv, which takes a minute or two."
	@$(BIN)/pip install --quiet --upgrade pip setuptools $(QUIETLY)
	@$(INSTALL) -e . $(QUIETLY)
	@touch $@

$(LINKED): .venv/installed
	@$(INSTALL) --no-deps --no-build-isolation -e . $(QUIETLY)
	@$(BIN)/python -m compileall -q build
	@rm -f .venv/linked-*
	@touch $@

.venv/installed-docs: .venv/installed
	@echo "Installing the tools for the manual."
	@$(INSTALL) -e '.[docs]' $(QUIETLY)
	@touch $@

# PyPI's torch for Linux is a GPU build of several GB. Where pip knows of no CPU build, uv fetches PyTorch's own.
.venv/installed-dev: .venv/installed-docs
	$(BIN)/pip install --quiet 'torch==$(TORCH)+cpu' 2>/dev/null || \
		{ $(BIN)/pip install --quiet uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu 'torch==$(TORCH)'; }
	@echo "Installing the tools for tests."
	@$(INSTALL) -e '.[cluster,dev,neural]' $(QUIETLY)
	@touch $@

.venv/installed-bench: .venv/installed-dev
	@$(INSTALL) -e '.[bench]' $(QUIETLY)
	@touch $@

demo: setup
	$(BIN)/fedspeak demo

docs: .venv/installed-docs setup
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "The manual is in site/index.html."

generated: .venv/installed-dev setup
	$(BIN)/python tools/typed_options.py
	$(BIN)/python tools/manual_tutorials.py

lint: .venv/installed-dev setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p fedspeak
	$(BIN)/lint-imports

test: lint docs
	$(BIN)/pytest -n 2 --dist worksteal -q

# REAL is the folder of real data that the tests take as FEDSPEAK_TEST_DATA. Without it, only simulations run.
# The measurements keep their studies and their trials in SCRATCH, and not in your own record of trials.
SCRATCH := .measuring
MEASURE := $(BIN)/python benchmarks
bench calibrate: export FEDSPEAK_TRIALS := $(CURDIR)/$(SCRATCH)/trials

$(SCRATCH)/news-2015: | setup
	$(BIN)/fedspeak import $(REAL)/earnings/prices.parquet $(REAL)/earnings-extra/opens.parquet \
		$(REAL)/earnings-extra/firms.parquet $(REAL)/news/headlines.parquet --as news --out $@

$(SCRATCH)/calls: | setup
	$(BIN)/fedspeak import $(REAL)/earnings/*.parquet $(REAL)/earnings/*.csv --out $@

$(SCRATCH)/news: | $(SCRATCH)/news-2015
	rm -rf $@.part && cp -r $(SCRATCH)/news-2015 $@.part
	$(BIN)/fedspeak import $(REAL)/news-2021/prices.parquet $(REAL)/news-2021/headlines.parquet --as news --out $@.part
	mv $@.part $@

bench: .venv/installed-bench setup $(if $(REAL),$(SCRATCH)/news-2015 $(SCRATCH)/calls)
	for name in signal_speed forest_speed sweep_speed import_speed source_speed formula_speed shap_speed; do \
		$(MEASURE)/$$name.py || exit; done
	$(MEASURE)/whole_market.py --stocks 2000 --commands run alphainspect --turns 5
	$(MEASURE)/whole_market.py --stocks 8000 --commands run check next report sweep audit
	$(MEASURE)/ledger_speed.py $(if $(REAL),$(REAL)/earnings)
	$(MEASURE)/referee_speed.py 2000 500
	$(MEASURE)/referee_speed.py 8000 2500 alone
	$(MEASURE)/headlines_scale.py $(SCRATCH)/headlines-4m 4000000 counting ols words
	$(MEASURE)/headlines_scale.py $(SCRATCH)/headlines-400k 400000 ols rf
	$(MEASURE)/commands.py months days months-10x days-10x
	$(MEASURE)/commands.py --only run --no-api events events-10x
	$(MEASURE)/commands.py --only demo,list months
ifdef REAL
	for name in whole_run models_speed settings_sweep_speed; do $(MEASURE)/$$name.py $(REAL)/us-banks || exit; done
	$(MEASURE)/inner_loop.py $(REAL)/us-banks $(REAL)/us-banks-daily
	for name in calls_run mnir_speed encoder_speed; do $(MEASURE)/$$name.py $(REAL)/earnings || exit; done
	$(MEASURE)/calls_scale.py $(SCRATCH)/calls 10
	$(MEASURE)/topic_speed.py $(REAL)/earnings --topics 10 25 50
	$(MEASURE)/news_run.py $(REAL)/earnings/prices.parquet $(REAL)/news/headlines.parquet
	$(MEASURE)/words_speed.py $(SCRATCH)/news-2015
	$(MEASURE)/text_axes.py $(REAL)/news/headlines.parquet
	$(MEASURE)/score_speed.py $(REAL)/news/headlines.parquet 600
endif

calibrate: .venv/installed-dev setup $(if $(REAL),$(SCRATCH)/news)
	$(MEASURE)/verdict_calibration.py 1000 100
	$(MEASURE)/event_time_calibration.py 60
	$(MEASURE)/model_power.py 10
	$(MEASURE)/words_power.py 20 100
	$(MEASURE)/hindsight_calibration.py 8
	$(MEASURE)/trials_calibration.py
	$(MEASURE)/trials_calibration.py 20 0 0.01
	for name in study_calibration two_level_simulation; do $(MEASURE)/$$name.py || exit; done
	$(MEASURE)/text_test_calibration.py $(if $(REAL),$(REAL)/us-banks $(wildcard $(REAL)/dictionaries/lm_*_positive.txt) \
		$(wildcard $(REAL)/dictionaries/lm_*_negative.txt))
ifdef REAL
	$(MEASURE)/text_test_placebos.py $(REAL) --measure false-alarms
	$(MEASURE)/text_test_placebos.py $(REAL) --texts calls --measure power --draws 600
	for name in verdict_controls kept_positions; do $(MEASURE)/$$name.py $(REAL) || exit; done
	for name in words_accuracy finbert_hindsight; do $(MEASURE)/$$name.py $(SCRATCH)/news || exit; done
	$(MEASURE)/score_accuracy.py $(REAL)/labels/hawkish_dovish.parquet 200 facebook/bart-large-mnli
endif
