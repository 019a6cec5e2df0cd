// SPDX-License-Identifier: GPL-2.0
/* The values of nvidia-smi -q that we keep. The text and the XML differ only in their names. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "model/driver.h"
#include "source/saved/date.h"
#include "source/saved/format.h"

#define MAX_PROCESSES 4096
#define NVML_UNKNOWN_ERROR 999
#define UNKNOWN_CONFIGURATION 15
/* The other two slowdowns come only with the first of these. */
#define NEEDED_REASONS (1U << NVL_THROTTLE_HW_SLOWDOWN | 1U << NVL_THROTTLE_SW_THERMAL)

/* A list ends with an empty row. */
struct word {
	const char *text;
	int value;
};

struct value {
	struct saved_sample *sample;
	struct saved_gpu *gpu;
	const struct field *field;
	const char *text;
	bool unfinished;
};

struct field {
	const char *heading; /* the line above it in the text; NULL where the name is unique */
	const char *name;
	const char *xml_parent;
	const char *xml_name;
	void (*store)(const struct value *value);
	size_t where; /* an offset in struct nvl_device, or a bit of a mask */
	const struct word *words;
};

/* clang-format off */
static const struct word architectures[] = {
	{ "Pascal", 1 }, { "Volta", 2 }, { "Turing", 2 }, { "Ampere", 3 }, { "Hopper", 4 },
	{ "Blackwell", 5 }, { "Rubin", 6 }, { "Ada Lovelace", SAVED_NO_NVLINK }, {},
};

static const struct word fabric_states[] = {
	{ "N/A", NVL_FABRIC_STATE_UNSUPPORTED },
	{ "Not Supported", NVL_FABRIC_STATE_UNSUPPORTED },
	{ "Not Started", NVL_FABRIC_STATE_NOT_STARTED },
	{ "In Progress", NVL_FABRIC_STATE_IN_PROGRESS },
	{ "Completed", NVL_FABRIC_STATE_COMPLETED },
	{},
};

/* NVML's return codes, as it spells them. */
static const struct word statuses[] = {
	{ "Success", 0 }, { "Uninitialized", 1 }, { "Invalid Argument", 2 }, { "Not Supported", 3 },
	{ "Insufficient Permissions", 4 }, { "Not Found", 6 }, { "Timeout", 10 },
	{ "GPU is lost", 15 }, { "GPU requires reset", 16 }, { "Insufficient Resources", 23 },
	{ "Not Ready", 27 }, { "Invalid State", 29 }, { "Unknown Error", NVML_UNKNOWN_ERROR }, {},
};

static const struct word summaries[] = {
	{ "N/A", NVL_FABRIC_HEALTH_UNKNOWN },
	{ "Not Supported", NVL_FABRIC_HEALTH_UNKNOWN },
	{ "Healthy", NVL_FABRIC_HEALTH_HEALTHY },
	{ "Unhealthy", NVL_FABRIC_HEALTH_UNHEALTHY },
	{ "Limited Capacity", NVL_FABRIC_HEALTH_LIMITED },
	{},
};

static const struct word flags[] = {
	{ "N/A", NVL_MASK_UNSUPPORTED }, { "Not Supported", NVL_MASK_UNSUPPORTED },
	{ "True", NVL_MASK_TRUE }, { "Degraded", NVL_MASK_TRUE }, { "Connected", NVL_MASK_TRUE },
	{ "False", NVL_MASK_FALSE }, { "Full", NVL_MASK_FALSE }, { "Disconnected", NVL_MASK_FALSE },
	{},
};

static const struct word configurations[] = {
	{ "N/A", NVL_CONFIGURATION_UNSUPPORTED },
	{ "Not Supported", NVL_CONFIGURATION_UNSUPPORTED },
	{ "None", NVL_CONFIGURATION_CORRECT },
	{ "Incorrect SystemGuid", NVL_CONFIGURATION_WRONG_SYSTEM_GUID },
	{ "Incorrect Chassis Serial Number", NVL_CONFIGURATION_WRONG_CHASSIS_SERIAL },
	{ "No Partition", NVL_CONFIGURATION_NO_PARTITION },
	{ "Insufficient Nvlink Resources", NVL_CONFIGURATION_TOO_FEW_LINKS },
	{ "Incompatible Gpu Firmware", NVL_CONFIGURATION_WRONG_FIRMWARE },
	{ "Invalid Location", NVL_CONFIGURATION_WRONG_LOCATION },
	{ "GPU State Invalid", NVL_CONFIGURATION_WRONG_GPU_STATE },
	{},
};

static const struct word activations[] = {
	{ "Active", true }, { "Not Active", false }, { "N/A", -1 }, { "[N/A]", -1 },
	{ "Not Supported", -1 }, {},
};

static const struct word recoveries[] = {
	{ "N/A", -1 },
	{ "None", NVL_RECOVERY_NONE },
	{ "Reset", NVL_RECOVERY_RESET },
	{ "Reboot", NVL_RECOVERY_REBOOT },
	{ "Drain P2P", NVL_RECOVERY_DRAIN_P2P },
	{ "Drain and Reset", NVL_RECOVERY_DRAIN_AND_RESET },
	{ "Recover IMEX Domain", NVL_RECOVERY_RECOVER_IMEX_DOMAIN },
	{ "Bus Reset", NVL_RECOVERY_BUS_RESET },
	{ "System Reboot", NVL_RECOVERY_SYSTEM_REBOOT },
	{},
};
/* clang-format on */

/* Drivers differ in case and spacing: "Drain P2P", "Drain_P2P". With @start, @text may end early. */
static bool same_word(const char *text, const char *word, bool start)
{
	for (;; text++, word++) {
		text += strspn(text, " _-");
		word += strspn(word, " _-");
		if (!*text || tolower((u8)*text) != tolower((u8)*word))
			return !*text && (start || !*word);
	}
}

static const struct word *find_word(const struct value *value)
{
	for (const struct word *word = value->field->words; word->text; word++)
		if (same_word(value->text, word->text, false))
			return word;
	return NULL;
}

static bool is_cut_word(const struct value *value)
{
	for (const struct word *word = value->field->words; word->text; word++)
		if (same_word(value->text, word->text, true) || same_word(value->text, "N/A", true))
			return true;
	return false;
}

/* The word of a value that bears on health. One that we do not know must not pass. */
static const struct word *health_word(const struct value *value)
{
	const struct word *word = find_word(value);

	if (!word)
		saved_gpu_unclear(value->gpu, "%s: %s", value->field->name, value->text);
	return word;
}

static bool is_missing(const struct value *value)
{
	return value->unfinished || nvl_text_is(value->text, "", "N/A", "[N/A]");
}

static void *member(const struct value *value)
{
	return (char *)&value->gpu->dev + value->field->where;
}

static s64 read_integer(const struct value *value, s64 otherwise)
{
	const char *at = value->text;
	s64 number;

	return !value->unfinished && saved_read_number(&at, &number) && number <= UINT32_MAX ?
		       number :
		       otherwise;
}

static void store_time(const struct value *value)
{
	struct saved_date date;

	if (saved_date_parse(value->text, &date))
		value->sample->time_ms = date.local_ms;
}

static void store_driver(const struct value *value)
{
	if (!is_missing(value) && isdigit((u8)*value->text) && !value->sample->driver_version)
		value->sample->driver_version = xstrdup(value->text);
}

static void store_attached(const struct value *value)
{
	value->sample->gpus_attached = read_integer(value, value->sample->gpus_attached);
}

static void store_text(const struct value *value)
{
	if (!is_missing(value))
		nvl_text_copy(member(value), NVL_TEXT_SIZE, value->text);
}

static void store_uuid(const struct value *value)
{
	saved_gpu_set_uuid(value->gpu, value->text, strlen(value->text));
}

/* "97.00.B9.00.69". A GPU that has failed shows question marks, or an error. */
static void store_vbios(const struct value *value)
{
	const char *text = value->text;

	if (!text[strspn(text, "0123456789ABCDEFabcdef.")] &&
	    (!value->unfinished || strlen(text) == strlen("97.00.B9.00.69")))
		nvl_text_set(value->gpu->dev.vbios_version, text);
}

static void store_cluster(const struct value *value)
{
	if (strlen(value->text) == strlen("00000000-0000-0000-0000-000000000000"))
		nvl_text_set(value->gpu->dev.fabric.cluster_uuid, value->text);
}

static void store_guid(const struct value *value)
{
	u64 guid = strtoull(value->text, NULL, 16);

	if (guid && !is_missing(value))
		nvl_text_setf(value->gpu->dev.fabric_guid, "0x%016llx", guid);
}

static void store_integer(const struct value *value)
{
	*(s64 *)member(value) = read_integer(value, *(s64 *)member(value));
}

/* Modules and slots count from 1, and a product that has none says 0. */
static void store_position(const struct value *value)
{
	s64 number = read_integer(value, 0);

	if (number && number < UINT8_MAX)
		*(s64 *)member(value) = number;
}

static void add_count(const struct value *value)
{
	s64 number = read_integer(value, NVL_UNKNOWN), *sum = member(value);

	if (number >= 0)
		*sum = max(*sum, 0LL) + number;
}

static s64 mebibytes(const struct value *value)
{
	s64 number = read_integer(value, NVL_UNKNOWN);

	return number >= 0 ? number << 20 : NVL_UNKNOWN;
}

static void store_memory(const struct value *value)
{
	*(s64 *)member(value) = mebibytes(value);
}

/* "32 C", "398.48 W". The first of several readings stays. */
static void store_reading(const struct value *value)
{
	size_t len = strcspn(value->text, " ");
	double *reading = member(value);
	char digits[16];

	if (!isnan(*reading) || len >= sizeof(digits) || !value->text[len])
		return;
	nvl_text_copy(digits, len + 1, value->text);
	if (strspn(digits, "-.0123456789") == len)
		nvl_parse_double(digits, reading);
}

/* The number in "86 MHz", if it has that @unit. */
static s64 read_quantity(const struct value *value, const char *unit)
{
	const char *rest = value->text + strspn(value->text, "0123456789");

	return same_word(rest, unit, false) ? read_integer(value, NVL_UNKNOWN) : NVL_UNKNOWN;
}

static void store_percent(const struct value *value)
{
	*(double *)member(value) = nvl_percent_to_ratio((double)read_quantity(value, "%"));
}

static void store_clock(const struct value *value)
{
	s64 mhz = read_quantity(value, "MHz");

	if (mhz >= 0)
		*(s64 *)member(value) = mhz * 1000000;
}

/* nvidia-smi prints NVML's number, whose kilobyte is 1024 bytes. */
static void store_pcie_rate(const struct value *value)
{
	s64 kib = read_quantity(value, "KB/s");

	if (kib < 0)
		return;
	*(double *)member(value) = (double)kib * 1024;
	value->gpu->dev.pcie_spot_sample = true;
}

static void store_reason(const struct value *value)
{
	unsigned int bit = 1U << value->field->where;
	s64 *reasons = &value->gpu->dev.throttle_reasons;
	const struct word *word;

	/* The counters of time that follow have the same names, and healthy GPUs hold seconds there. */
	if (isdigit((u8)*value->text) || (!find_word(value) && is_cut_word(value)))
		return;
	word = bit & NVL_THROTTLE_SLOWDOWNS ? health_word(value) : find_word(value);
	if (!word || word->value < 0)
		return;
	value->gpu->reasons_read |= bit;
	*reasons = max(*reasons, 0LL) | (word->value ? bit : 0);
}

static void store_architecture(const struct value *value)
{
	const struct word *word = find_word(value);

	if (word)
		value->gpu->generation = word->value;
}

static void store_mig(const struct value *value)
{
	if (!strcmp(value->text, "Enabled"))
		value->gpu->dev.state = NVL_DEVICE_STATE_MIG;
}

static void store_recovery(const struct value *value)
{
	const struct word *word = health_word(value);

	/* "None" does not undo what another value has said. */
	if (word && word->value >= 0 && (word->value || !value->gpu->dev.recovery_action[0]))
		nvl_text_set(value->gpu->dev.recovery_action, nvl_recovery_name(word->value).text);
}

/* Before driver 570, two questions with yes or no stood for the recovery action. */
static void store_reset_flag(const struct value *value)
{
	if (!strcmp(value->text, "Yes"))
		nvl_text_set(value->gpu->dev.recovery_action,
			     nvl_recovery_name((s64)value->field->where).text);
}

static void store_yes(const struct value *value)
{
	*(bool *)member(value) |= !strcmp(value->text, "Yes");
}

static void store_enum(const struct value *value)
{
	const struct word *word = health_word(value);

	if (word)
		*(unsigned int *)member(value) = word->value;
}

static void store_fabric_status(const struct value *value)
{
	struct nvl_fabric *fabric = &value->gpu->dev.fabric;
	const struct word *word = find_word(value);

	if (fabric->state != NVL_FABRIC_STATE_COMPLETED || (!word && is_cut_word(value)))
		return;
	fabric->status = word ? word->value : NVML_UNKNOWN_ERROR;
	if (fabric->status)
		fabric->state = NVL_FABRIC_STATE_FAILED;
}

static void set_mask(const struct value *value, int bits)
{
	s64 *mask = &value->gpu->dev.fabric.health_mask;

	*mask = max(*mask, 0LL) | (s64)bits << value->field->where;
}

static void store_flag(const struct value *value)
{
	const struct word *word = health_word(value);

	if (word)
		set_mask(value, word->value);
}

/* Whatever else it names here is a mistake in the configuration. */
static void store_configuration(const struct value *value)
{
	if (find_word(value) || is_cut_word(value) || is_missing(value))
		store_flag(value);
	else
		set_mask(value, UNKNOWN_CONFIGURATION);
}

static void store_pid(const struct value *value)
{
	s64 pid = read_integer(value, NVL_UNKNOWN);

	if (pid >= 0 && value->gpu->dev.nr_processes < MAX_PROCESSES)
		nvl_process_add(&value->gpu->dev)->pid = pid;
}

static struct nvl_process *last_process(const struct value *value)
{
	struct nvl_device *dev = &value->gpu->dev;

	return dev->nr_processes ? &dev->processes[dev->nr_processes - 1] : NULL;
}

static void store_process_name(const struct value *value)
{
	if (last_process(value) && !is_missing(value))
		nvl_text_set(last_process(value)->name, basename(value->text));
}

static void store_process_memory(const struct value *value)
{
	if (last_process(value))
		last_process(value)->memory_bytes = mebibytes(value);
}

#define AT(name) offsetof(struct nvl_device, name)
#define ECC(name, xml_name, sum)                                           \
	{                                                                  \
		"Volatile", name, "volatile", xml_name, add_count, AT(sum) \
	}
#define POWER(heading, name, xml_parent, xml_name)                                  \
	{                                                                           \
		heading, name, xml_parent, xml_name, store_reading, AT(power_watts) \
	}
#define FLAG(name, xml_name, bit)                                          \
	{                                                                  \
		"Health", name, "health", xml_name, store_flag, bit, flags \
	}

/* Drivers before 535 call them throttle reasons. */
#define REASON_AS(kind, name, xml_name, bit)                                               \
	{                                                                                  \
		NULL, name, "clocks_" kind "_reasons", "clocks_" kind "_reason_" xml_name, \
			store_reason, NVL_THROTTLE_##bit, activations                      \
	}
#define REASON(...) REASON_AS("event", __VA_ARGS__), REASON_AS("throttle", __VA_ARGS__)

/* clang-format off */
static const struct field host_fields[] = {
	{ NULL, "Timestamp", "nvidia_smi_log", "timestamp", store_time },
	{ NULL, "Driver Version", "nvidia_smi_log", "driver_version", store_driver },
	{ NULL, "KMD Version", "nvidia_smi_log", "kmd_version", store_driver },
	{ NULL, "Attached GPUs", "nvidia_smi_log", "attached_gpus", store_attached },
};

static const struct field identity_fields[] = {
	{ NULL, "Product Name", "gpu", "product_name", store_text, AT(model) },
	{ NULL, "Product Architecture", "gpu", "product_architecture", store_architecture, 0,
	  architectures },
	{ NULL, "Serial Number", "gpu", "serial", store_text, AT(serial) },
	{ NULL, "GPU UUID", "gpu", "uuid", store_uuid },
	{ "MIG Mode", "Current", "mig_mode", "current_mig", store_mig },
	{ NULL, "Module Id", "platformInfo", "module_id", store_position, AT(module_id) },
	{ NULL, "Module Id", "gpu", "gpu_module_id", store_position, AT(module_id) },
	{ NULL, "Chassis Serial Number", "platformInfo", "chassis_serial_number", store_text,
	  AT(chassis_serial) },
	{ NULL, "Slot Number", "platformInfo", "slot_number", store_position, AT(slot) },
	{ NULL, "Tray Index", "platformInfo", "tray_index", store_integer, AT(tray) },
	{ NULL, "GPU Fabric GUID", "platformInfo", "gpu_fabric_guid", store_guid },
};

/* No rule needs this, so an error in its place is no gap. */
static const struct field firmware_fields[] = {
	{ NULL, "VBIOS Version", "gpu", "vbios_version", store_vbios },
};

static const struct field recovery_fields[] = {
	{ NULL, "GPU Recovery Action", "gpu", "gpu_recovery_action", store_recovery, 0, recoveries },
	{ NULL, "Reset Required", "gpu_reset_status", "reset_required", store_reset_flag,
	  NVL_RECOVERY_RESET },
	{ NULL, "Drain and Reset Recommended", "gpu_reset_status", "drain_and_reset_recommended",
	  store_reset_flag, NVL_RECOVERY_DRAIN_AND_RESET },
	{ "Remapped Rows", "Pending", "remapped_rows", "remapped_row_pending", store_yes,
	  AT(saved.remap_pending) },
	{ NULL, "Pending Page Blacklist", "retired_pages", "pending_blacklist", store_yes,
	  AT(saved.remap_pending) },
	{ NULL, "Remapping Failure Occurred", "remapped_rows", "remapped_row_failure", store_yes,
	  AT(saved.remap_failed) },
};

static const struct field vital_fields[] = {
	{ "FB Memory Usage", "Total", "fb_memory_usage", "total", store_memory,
	  AT(memory_total_bytes) },
	{ "FB Memory Usage", "Used", "fb_memory_usage", "used", store_memory,
	  AT(memory_used_bytes) },
	ECC("SRAM Correctable", "sram_correctable", memory_errors_corrected),
	ECC("DRAM Correctable", "dram_correctable", memory_errors_corrected),
	ECC("SRAM Uncorrectable", "sram_uncorrectable", memory_errors_uncorrected),
	ECC("SRAM Uncorrectable Parity", "sram_uncorrectable_parity", memory_errors_uncorrected),
	ECC("SRAM Uncorrectable SEC-DED", "sram_uncorrectable_secded", memory_errors_uncorrected),
	ECC("DRAM Uncorrectable", "dram_uncorrectable", memory_errors_uncorrected),
	{ NULL, "GPU Current Temp", "temperature", "gpu_temp", store_reading,
	  AT(temperature_celsius) },
	POWER("GPU Power Readings", "Average Power Draw", "gpu_power_readings", "average_power_draw"),
	POWER("GPU Power Readings", "Instantaneous Power Draw", "gpu_power_readings",
	      "instant_power_draw"),
	POWER("GPU Power Readings", "Power Draw", "gpu_power_readings", "power_draw"),
	POWER("Power Readings", "Power Draw", "power_readings", "power_draw"),
};

static const struct field activity_fields[] = {
	{ "Utilization", "Gpu", "utilization", "gpu_util", store_percent, AT(busy_ratio) },
	{ "Utilization", "Memory", "utilization", "memory_util", store_percent,
	  AT(memory_bandwidth_ratio) },
	{ "Clocks", "SM", "clocks", "sm_clock", store_clock, AT(sm_clock_hertz) },
	{ NULL, "Tx Throughput", "pci", "tx_util", store_pcie_rate, AT(pcie_tx_bytes_per_sec) },
	{ NULL, "Rx Throughput", "pci", "rx_util", store_pcie_rate, AT(pcie_rx_bytes_per_sec) },
};

static const struct field reason_fields[] = {
	REASON("Idle", "gpu_idle", IDLE),
	REASON("Applications Clocks Setting", "applications_clocks_setting", APPLICATION_CLOCKS),
	REASON("SW Power Cap", "sw_power_cap", POWER_CAP),
	REASON("HW Slowdown", "hw_slowdown", HW_SLOWDOWN),
	REASON("HW Thermal Slowdown", "hw_thermal_slowdown", HW_THERMAL),
	REASON("HW Power Brake Slowdown", "hw_power_brake_slowdown", HW_POWER_BRAKE),
	REASON("Sync Boost", "sync_boost", SYNC_BOOST),
	REASON("SW Thermal Slowdown", "sw_thermal_slowdown", SW_THERMAL),
	REASON("Display Clock Setting", "display_clocks_setting", DISPLAY_CLOCKS),
};

static const struct field fabric_fields[] = {
	{ "Fabric", "State", "fabric", "state", store_enum, AT(fabric.state), fabric_states },
	{ "Fabric", "Status", "fabric", "status", store_fabric_status, 0, statuses },
	{ NULL, "CliqueId", "fabric", "cliqueId", store_integer, AT(fabric.clique_id) },
	{ "Cliques", "Unicast Pointer", "", "", store_integer, AT(fabric.clique_id) },
	{ NULL, "ClusterUUID", "fabric", "clusterUuid", store_cluster },
	{ "Health", "Summary", "health", "summary", store_enum, AT(fabric.health), summaries },
	FLAG("Bandwidth", "bandwidth", NVL_MASK_DEGRADED_BANDWIDTH),
	FLAG("Route Recovery in progress", "route_recovery_in_progress", NVL_MASK_ROUTE_RECOVERY),
	FLAG("Route Unhealthy", "route_unhealthy", NVL_MASK_ROUTE_UNHEALTHY),
	FLAG("Access Timeout Recovery", "access_timeout_recovery", NVL_MASK_ACCESS_TIMEOUT_RECOVERY),
	FLAG("Partition Assigned", "partition_assigned", NVL_MASK_PARTITION_ASSIGNED),
	FLAG("Global Fabric Manager State", "gfm_state", NVL_MASK_MANAGER_CONNECTED),
	{ "Health", "Incorrect Configuration", "health", "incorrect_configuration",
	  store_configuration, NVL_MASK_CONFIGURATION, configurations },
};

static const struct field process_fields[] = {
	{ "Processes", "Process ID", "process_info", "pid", store_pid },
	{ "Processes", "Name", "process_info", "process_name", store_process_name },
	{ "Processes", "Used GPU Memory", "process_info", "used_memory", store_process_memory },
};

#define GROUP(reading, table) { NVL_READING_##reading, table, ARRAY_SIZE(table) }

/* An error in place of a value is a gap in the reading of its group. */
static const struct group {
	enum nvl_reading reading;
	const struct field *fields;
	size_t count;
} groups[] = {
	GROUP(IDENTITY, identity_fields), GROUP(RECOVERY_ACTION, recovery_fields),
	GROUP(SENSORS, vital_fields), GROUP(FABRIC, fabric_fields), GROUP(UNKNOWN, process_fields),
	GROUP(UNKNOWN, firmware_fields), GROUP(ACTIVITY, activity_fields),
	GROUP(THROTTLE_REASONS, reason_fields),
};
/* clang-format on */

static const struct field *find_field(const struct field *table, size_t count, bool xml,
				      const char *heading, const char *name)
{
	array_for_each(field, table, count) {
		const char *above = xml ? field->xml_parent : field->heading;

		if (!strcasecmp(name, xml ? field->xml_name : field->name) &&
		    (!above || !strcasecmp(heading, above)))
			return field;
	}
	return NULL;
}

/* Returns whether the text is an error, and so no value. */
static bool store_error(const struct value *value, enum nvl_reading reading)
{
	void (*store)(const struct value *value) = value->field ? value->field->store : NULL;

	/* A process may be called anything, and a registration's status is itself an error code. */
	if (store == store_process_name)
		return false;
	if (saved_read_trouble(value->gpu, value->text))
		return store != store_fabric_status;
	return value->field && reading && store != store_fabric_status &&
	       saved_read_error(value->gpu, reading, value->field->name, value->text);
}

static const struct field *find_gpu_field(bool xml, const char *heading, const char *name,
					  enum nvl_reading *reading)
{
	array_for_each(group, groups, ARRAY_SIZE(groups)) {
		const struct field *field =
			find_field(group->fields, group->count, xml, heading, name);

		if (field) {
			*reading = group->reading;
			return field;
		}
	}
	return NULL;
}

void saved_query_store(struct saved_output *output, bool xml, const char *heading, const char *name,
		       const char *text)
{
	const char *remark = strstr(text, "[Deprecated");
	char plain[NVL_TEXT_SIZE];
	struct value value = { &output->sample, saved_output_gpu(output) };

	nvl_text_setf(plain, "%.*s", remark ? (int)(remark - text) : NVL_TEXT_SIZE, text);
	value.text = nvl_text_trim(plain);
	value.unfinished = output->unfinished && !xml && !remark;
	value.field = find_field(host_fields, ARRAY_SIZE(host_fields), xml, heading, name);
	if (!value.field && value.gpu) {
		enum nvl_reading reading = NVL_READING_UNKNOWN;

		value.field = find_gpu_field(xml, heading, name, &reading);
		if (store_error(&value, reading))
			return;
	}
	if (value.field)
		value.field->store(&value);
}

void saved_query_end(struct saved_output *output)
{
	for_each_gpu(gpu, &output->sample) {
		struct nvl_device *dev = &gpu->dev;

		/* A list that is cut short may have left a slowdown out. */
		if (!nvl_slowdown_reasons(dev) && ~gpu->reasons_read & NEEDED_REASONS)
			dev->throttle_reasons = NVL_UNKNOWN;
		if (dev->slot == NVL_UNKNOWN || dev->tray >= UINT8_MAX)
			dev->tray = NVL_UNKNOWN;
		if (dev->fabric.state == NVL_FABRIC_STATE_UNSUPPORTED)
			dev->fabric.health_mask = NVL_UNKNOWN;
		dev->fabric.health = dev->fabric.health ?: nvl_mask_health(dev->fabric.health_mask);
		if (dev->fabric.state == NVL_FABRIC_STATE_COMPLETED &&
		    dev->fabric.status == NVL_UNKNOWN)
			saved_gpu_unclear(gpu, "State: Completed, with no Status");
	}
	saved_sample_number_gpus(&output->sample);
}
