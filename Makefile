BUILD ?= build
JOBS ?= $(shell nproc)
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS)

.PHONY: all demo test sanitize lint format clean

all: $(BUILD)/build.ninja
	@cmake --build $(BUILD) -j $(JOBS)

$(BUILD)/build.ninja:
	@scripts/install-packages build
	cmake -S . -B $(BUILD) -G Ninja

demo: all
	$(BUILD)/bin/warpwise run -- $(BUILD)/examples/demo

test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory all
	$(CTEST) --test-dir $(BUILD)

sanitize:
	@scripts/install-packages build test
	cmake -S . -B $(BUILD)-sanitize -G Ninja -DWW_SANITIZE=ON
	cmake --build $(BUILD)-sanitize -j $(JOBS)
	$(CTEST) --test-dir $(BUILD)-sanitize -L unit

lint: all
	@scripts/install-packages lint
	BUILD=$(BUILD) scripts/lint

format:
	scripts/lint --fix

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize
