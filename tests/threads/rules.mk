# SPDX-License-Identifier: GPL-2.0
# The threaded parts under ThreadSanitizer.

THREAD_TESTS := $(addprefix tests/unit/test_,worker.c sharing.c http.c) \
	$(addprefix tests/e2e/test_,follow.py joined_sources.py journal.py journal_faults.py nmx.py \
		nvld.py nvld_stream.py nvml_faults.py peer_faults.py peer_streams.py redfish.py) \
	$(addprefix tests/e2e/test_,ack.py incidents.py link_history.py top_history.py top_plots.py) \
	$(addprefix tests/e2e/test_,adapters.py jobs.py) \
	tests/history/test_record.py tests/history/test_disk.py
# This measures the heap, which ThreadSanitizer replaces.
THREAD_TESTS += --deselect tests/e2e/test_nvml_faults.py::test_memory_is_flat
# The self-test's child exits without joining its threads.
THREAD_TESTS += --deselect tests/e2e/test_jobs.py::test_a_selftest_keeps_no_user_job_or_rank
# These need 18 daemons to answer in time, which a busy machine cannot do under ThreadSanitizer.
THREAD_TESTS += $(addprefix --deselect=tests/e2e/test_, \
	ack.py::test_a_link_waits_for_its_replacement_and_its_tray_is_swapped \
	incidents.py::test_a_dead_link_of_a_rack_is_one_incident_through_its_trays_reboot)

# Reports go to files, so that those of a process that a test kills, or runs in tmux, count too.
RACE_REPORTS = $(abspath $(O))/races
WITH_TSAN = TSAN_OPTIONS="exitcode=99 log_path=$(RACE_REPORTS)/report"

$(O)/tests/threads/race: $(O)/obj/tests/threads/race.o FORCE
	$(link)

.PHONY: test-threads threads-run
test-threads: ## Run the tests of the threaded parts under ThreadSanitizer
	@$(NEED) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) threads-run SANITIZE=thread O=build/tsan

threads-run: $(O)/tests/threads/race
	@rm -rf $(RACE_REPORTS) && mkdir $(RACE_REPORTS)
	@$(WITH_TSAN) $<; grep -qs 'data race' $(RACE_REPORTS)/* || { cat $(RACE_REPORTS)/*; \
		echo "ThreadSanitizer does not work here: it missed the race in $<." >&2; exit 1; }
	@rm $(RACE_REPORTS)/*
	@$(WITH_TSAN) $(MAKE) test T='$(or $(T),-n $(JOBS) --dist loadfile $(THREAD_TESTS))'; \
		status=$$?; [ -n "$$(ls $(RACE_REPORTS))" ] || exit $$status; \
		grep -h '^SUMMARY' $(RACE_REPORTS)/* | sort | uniq -c; \
		echo "ThreadSanitizer's reports are in $(RACE_REPORTS)." >&2; exit 1
