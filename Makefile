.PHONY: test-units test-command test-live bench demo gallery release models deb test test-full soak lint setup setup-test

DEMO := target/demo
DEMO_CHAIN := convolution=0 -1 0 -1 5 -1 0 -1 0,erosion,scale=640:-2:flags=lanczos

# Filters a generated clip.
demo: release models
	mkdir -p $(DEMO)
	gst-launch-1.0 -q videotestsrc num-buffers=150 horizontal-speed=4 \
		! video/x-raw,format=I420,width=1280,height=720,framerate=30/1 \
		! x264enc speed-preset=ultrafast pass=qual ! mp4mux ! filesink location=$(DEMO)/original.mp4
	target/release/clstream run -y -i $(DEMO)/original.mp4 -f '$(DEMO_CHAIN)' -o $(DEMO)/filtered.mp4
	@echo "Done. Watch $(DEMO)/filtered.mp4, made from $(DEMO)/original.mp4."
	@echo "The command is target/release/clstream."

release: setup
	cargo build --locked --release

# Downloads the default neural models to the user's data folder, unless they are there.
models: setup
	scripts/models

deb: release models
	scripts/build-deb target/release

# The neural tests' reference runtimes. The last step marks the installation as finished.
target/test-venv/installed.txt: tests/neural/requirements.txt | setup-test
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	cp $< $@

# `make test-full` also runs the tests that are marked as slow.
test-full: TEST_FLAGS := --include-ignored

# The three groups run side by side, so that the cores have work while the live tests wait.
test test-full: setup-test models target/test-venv/installed.txt
	cargo build --locked
	cargo test --locked --no-run
	$(MAKE) -j3 --output-sync test-units test-command test-live TEST_FLAGS='$(TEST_FLAGS)'

# These tests spend most of their time waiting for streams that run in real time.
LIVE_TESTS := live:: launch::

test-units:
	cargo test --locked --lib -- $(TEST_FLAGS)

test-command:
	cargo test --locked --test suite -- $(TEST_FLAGS) $(addprefix --skip ,$(LIVE_TESTS))

test-live:
	cargo test --locked --test suite -- $(TEST_FLAGS) --test-threads 4 $(LIVE_TESTS)

# A million frames, 1,000 starts and stops, and storms of seeks and changes, and then ten minutes of a
# recorder whose camera and clients come and go. `make test` runs a short form of each.
SOAK_PERCENT ?= 100
soak: setup-test
	SOAK_PERCENT=$(SOAK_PERCENT) cargo test --locked --test suite soak::leaves_nothing_behind
	ENDURANCE_SECONDS=$$((6 * $(SOAK_PERCENT))) cargo test --locked --test suite live::endurance -- --nocapture

lint: setup-test
	scripts/lint

setup:
	scripts/setup

setup-test:
	scripts/setup test

# BENCH passes flags on, as in `make bench BENCH='--device cpu --video clip.mp4'`.
# Each `--ffmpeg PATH` among them names an FFmpeg to compare with.
bench: release setup-test models
	python3 -m venv target/bench-venv
	target/bench-venv/bin/pip install --quiet --requirement benches/requirements.txt
	target/bench-venv/bin/python benches/compare.py target/release/clstream $(BENCH)

# Redraws the manual's pictures, as in `make gallery VIDEO=bunny.mp4 AT=1.28`.
gallery: release setup-test models
	$(if $(VIDEO),,$(error name a video, as in `make gallery VIDEO=bunny.mp4`))
	python3 -m venv target/gallery-venv
	target/gallery-venv/bin/pip install --quiet numpy 'pillow>=10.1'
	target/gallery-venv/bin/python scripts/gallery.py target/release/clstream '$(VIDEO)' $(if $(AT),--at '$(AT)')
