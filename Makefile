.PHONY: test-units test-command bench demo gallery release deb test soak lint setup setup-test

DEMO := target/demo
DEMO_CHAIN := convolution=0 -1 0 -1 5 -1 0 -1 0,erosion,scale=640:-2:flags=lanczos

# Filters a generated clip.
demo: release
	mkdir -p $(DEMO)
	gst-launch-1.0 -q videotestsrc num-buffers=150 horizontal-speed=4 \
		! video/x-raw,format=I420,width=1280,height=720,framerate=30/1 \
		! x264enc speed-preset=ultrafast pass=qual ! mp4mux ! filesink location=$(DEMO)/original.mp4
	target/release/clstream run -y -i $(DEMO)/original.mp4 -f '$(DEMO_CHAIN)' -o $(DEMO)/filtered.mp4
	@echo "Done. Watch $(DEMO)/filtered.mp4, made from $(DEMO)/original.mp4."
	@echo "The command is target/release/clstream."

release: setup
	cargo build --locked --release

deb: release
	scripts/build-deb target/release

# The two test programs run side by side: each alone leaves cores idle, on a compiler's lock or a socket.
test: setup-test
	cargo test --locked --no-run
	$(MAKE) -j2 --output-sync test-units test-command

test-units:
	cargo test --locked --lib

test-command:
	cargo test --locked --test suite -- --test-threads 4

# A million frames, 1,000 starts and stops, and storms of seeks and changes. `make test` runs 1%.
SOAK_PERCENT ?= 100
soak: setup-test
	SOAK_PERCENT=$(SOAK_PERCENT) cargo test --locked --test suite soak::leaves_nothing_behind

lint: setup-test
	scripts/lint

setup:
	scripts/setup

setup-test:
	scripts/setup test

# BENCH passes flags on, as in `make bench BENCH='--device cpu --video clip.mp4'`.
bench: release setup-test
	python3 -m venv target/bench-venv
	target/bench-venv/bin/pip install --quiet --requirement benches/requirements.txt
	target/bench-venv/bin/python benches/compare.py target/release/clstream $(BENCH)

# Redraws the manual's pictures, as in `make gallery VIDEO=bunny.mp4 AT=1.28`.
gallery: release setup-test
	$(if $(VIDEO),,$(error name a video, as in `make gallery VIDEO=bunny.mp4`))
	python3 -m venv target/gallery-venv
	target/gallery-venv/bin/pip install --quiet numpy 'pillow>=10.1'
	target/gallery-venv/bin/python scripts/gallery.py target/release/clstream '$(VIDEO)' $(if $(AT),--at '$(AT)')
