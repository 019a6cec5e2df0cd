# SPDX-License-Identifier: GPL-2.0
# Rebuild a file when its command changes, as Kbuild does.
#
#	target: sources FORCE
#		$(call if_changed,LABEL,COMMAND)
#
# runs COMMAND if a source is newer than the target, or if the target was made by another command.
# Each target keeps its own command, in a hidden file, so target-specific variables count too.
# Write a comma in COMMAND through a variable.

.PHONY: FORCE

command_file = $(@D)/.$(@F).cmd
same_text = $(and $(findstring $(1),$(2)),$(findstring $(2),$(1)))
up_to_date = $(if $(filter-out FORCE,$?),,$(and $(wildcard $@), \
	$(call same_text,$(strip $(1)),$(strip $(file <$(command_file))))))

define run_and_record
$(call say,$(1),$@)
@mkdir -p $(@D) && rm -f $(command_file)
$(Q)$(2)
@printf '%s\n' '$(subst ','\'',$(2))' >$(command_file)
endef

if_changed = $(if $(call up_to_date,$(2)),,$(call run_and_record,$(1),$(2)))
