# Each target first sets up what it needs: Debian packages (as root or through sudo) and a venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

DEVICE_PACKAGES := python3 python3-venv
TEST_PACKAGES := $(DEVICE_PACKAGES) python3-dev gcc libc6-dev libasound2-dev git mosquitto \
	chromium libmysofa1 openssl pulseaudio pulseaudio-utils

# Installs those of the packages in $(1) that are missing. Without dpkg, install them yourself.
define apt_install
	@command -v dpkg-query >/dev/null || exit 0; \
	missing=$$(for name in $(1); do \
		dpkg-query -W -f '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; \
	done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
		apt-get install --yes --no-install-recommends $$missing; }
endef

.PHONY: demo install test test-systemd test-arm64 lint bundle models clean

demo: $(VENV)/.device
	$(BIN)/spatial-edge demo $(ARGS)

install:
	$(SUDO) systemd/install.sh $(ARGS)

test: $(VENV)/.workstation $(VENV)/tflite-runtime
	$(call apt_install,$(TEST_PACKAGES))
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest $(ARGS)

test-systemd:
	$(call apt_install,mmdebstrap python3-pip gcc libc6-dev libasound2-dev)
	$(SUDO) tests/rigs/systemd/run.sh

test-arm64:
	$(call apt_install,mmdebstrap qemu-user python3-pip)
	tests/rigs/arm64/run.sh

lint: $(VENV)/.workstation
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Rebuilds the shipped bundle from the shipped checkpoints.
bundle: | $(VENV)/.workstation
	$(BIN)/edge-export --quantize none --reconvert --out edge/spatial_edge/data/bundle $(ARGS)

# Trains the three networks anew from the public sources, and exports them. Run it again to resume.
CORPUS ?= runs/corpus
RUN ?= runs/models
TEACHERS ?= $(HOME)/.local/share/spatial-edge/yamnet.tflite
LOCATOR_MINUTES ?= 328
EXTRACTOR_MINUTES ?= 201
TAGGER_MINUTES ?= 220
FIT = $(BIN)/edge-train fit $(1) --corpus $(CORPUS) --minutes $(2) --threads 1 --out $(RUN)

models: $(CORPUS)/.whole $(TEACHERS) | $(VENV)/.workstation
	$(call FIT,locator,$(LOCATOR_MINUTES))
	$(call FIT,extractor,$(EXTRACTOR_MINUTES)) --locator $(RUN)/locator.safetensors
	$(call FIT,tagger,$(TAGGER_MINUTES)) --extra $(CORPUS)/extra $(addprefix --teacher ,$(TEACHERS))
	$(BIN)/edge-export --checkpoint $(RUN) --corpus $(CORPUS) --out $(RUN)/bundle

$(CORPUS)/.whole: | $(VENV)/.workstation
	$(BIN)/edge-train corpus --out $(CORPUS) $(ARGS)
	touch $@

$(HOME)/.local/share/spatial-edge/yamnet.tflite: | $(VENV)/.workstation
	XDG_DATA_HOME= $(BIN)/spatial-edge models add yamnet

clean:
	rm -rf .venv build dist bundle .mypy_cache .ruff_cache .pytest_cache .hypothesis

$(BIN)/pip:
	$(call apt_install,$(DEVICE_PACKAGES))
	$(PYTHON) -m venv $(VENV)

$(VENV)/.device: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# PyTorch goes first and alone, so that no other package chooses its build.
$(VENV)/.workstation: pyproject.toml | $(BIN)/pip
	$(call apt_install,$(TEST_PACKAGES))
	$(BIN)/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/pip install --quiet --no-compile --editable '.[alsa,export,dev]'
	touch $@ $(VENV)/.device

# The old runtime needs numpy 1, so it lives apart. Past Python 3.11 it does not exist.
$(VENV)/tflite-runtime: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --no-warn-conflicts --target $@ \
		"tflite-runtime==2.14.0; python_version < '3.12'" "numpy<2; python_version < '3.12'"
	mkdir -p $@
