/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The part of NVML's binary interface that we use. NVIDIA's header is not free software, so it
 * is declared here. tests/e2e/test_nvml_abi.py checks every line against nvml.h, by these rules:
 * the constant NV_X is NVML_X, a type names its twin in the comment above it, and a member is its
 * twin's name in snake case. A trailing comment gives a name that the rules do not, or says that
 * only newer headers have the constant; it is checked where the header has it.
 */
#ifndef NVL_SOURCE_NVML_ABI_H
#define NVL_SOURCE_NVML_ABI_H

enum {
	NV_SUCCESS = 0,
	NV_ERROR_UNINITIALIZED = 1,
	NV_ERROR_INVALID_ARGUMENT = 2,
	NV_ERROR_NOT_SUPPORTED = 3,
	NV_ERROR_NO_PERMISSION = 4,
	NV_ERROR_NOT_FOUND = 6,
	NV_ERROR_INSUFFICIENT_SIZE = 7,
	NV_ERROR_DRIVER_NOT_LOADED = 9,
	NV_ERROR_TIMEOUT = 10,
	NV_ERROR_LIBRARY_NOT_FOUND = 12,
	NV_ERROR_FUNCTION_NOT_FOUND = 13,
	NV_ERROR_GPU_IS_LOST = 15,
	NV_ERROR_RESET_REQUIRED = 16,
	NV_ERROR_OPERATING_SYSTEM = 17,
	NV_ERROR_LIB_RM_VERSION_MISMATCH = 18,
	NV_ERROR_MEMORY = 20,
	NV_ERROR_NO_DATA = 21,
	NV_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
	NV_ERROR_DEPRECATED = 26,
	NV_ERROR_NOT_READY = 27,
	NV_ERROR_GPU_NOT_FOUND = 28,
	NV_ERROR_UNKNOWN = 999,
};

enum {
	NV_DEVICE_ARCH_PASCAL = 4,
	NV_DEVICE_ARCH_VOLTA = 5,
	NV_DEVICE_ARCH_TURING = 6,
	NV_DEVICE_ARCH_AMPERE = 7,
	NV_DEVICE_ARCH_HOPPER = 9,
	NV_DEVICE_ARCH_BLACKWELL = 10,
	NV_DEVICE_ARCH_RUBIN = 13, /* after CUDA 13.2 */

	NV_DEVICE_MIG_ENABLE = 1,
	NV_DEVICE_UUID_V2_BUFFER_SIZE = 96,
	NV_DEVICE_VBIOS_VERSION_BUFFER_SIZE = 32,
	NV_TEMPERATURE_GPU = 0,
	NV_CLOCK_SM = 1,
	NV_PCIE_UTIL_TX_BYTES = 0,
	NV_PCIE_UTIL_RX_BYTES = 1,
	NV_EVENT_XID = 8, /* nvmlEventTypeXidCriticalError */
};

enum {
	NV_CLOCKS_GPU_IDLE = 0x1, /* nvmlClocksEventReasonGpuIdle */
	NV_CLOCKS_APPLICATIONS_SETTING = 0x2, /* nvmlClocksEventReasonApplicationsClocksSetting */
	NV_CLOCKS_SW_POWER_CAP = 0x4, /* nvmlClocksEventReasonSwPowerCap */
	NV_CLOCKS_HW_SLOWDOWN = 0x8, /* nvmlClocksThrottleReasonHwSlowdown */
	NV_CLOCKS_SYNC_BOOST = 0x10, /* nvmlClocksEventReasonSyncBoost */
	NV_CLOCKS_SW_THERMAL = 0x20, /* nvmlClocksEventReasonSwThermalSlowdown */
	NV_CLOCKS_HW_THERMAL = 0x40, /* nvmlClocksThrottleReasonHwThermalSlowdown */
	NV_CLOCKS_HW_POWER_BRAKE = 0x80, /* nvmlClocksThrottleReasonHwPowerBrakeSlowdown */
	NV_CLOCKS_DISPLAY_SETTING = 0x100, /* nvmlClocksEventReasonDisplayClockSetting */
};

enum {
	NV_NVLINK_STATE_INACTIVE = 0,
	NV_NVLINK_STATE_ACTIVE = 1,
	NV_NVLINK_STATE_SLEEP = 2,
	NV_NVLINK_STATE_ACTIVE_TRAFFIC_DISABLED = 3, /* after CUDA 13.2 */
	NV_NVLINK_POWER_STATE_LOW = 1,

	NV_NVLINK_DEVICE_TYPE_GPU = 0,
	NV_NVLINK_DEVICE_TYPE_IBMNPU = 1,
	NV_NVLINK_DEVICE_TYPE_SWITCH = 2,

	NV_NVLINK_ERROR_DL_REPLAY = 0,
	NV_NVLINK_ERROR_DL_RECOVERY = 1,
	NV_NVLINK_ERROR_DL_CRC_FLIT = 2,
	NV_NVLINK_ERROR_DL_CRC_DATA = 3,
	NV_NVLINK_ERROR_DL_ECC_DATA = 4,

	NV_NVLINK_FIRMWARE_UCODE_TYPE_MSE = 1,
	NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR = 2,
	NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR_UPHY = 3,
	NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR_CLN = 4,
	NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR_DLN = 5,
	NV_NVLINK_FIRMWARE_VERSION_LENGTH = 100,
};

enum {
	NV_GPU_FABRIC_STATE_NOT_SUPPORTED = 0,
	NV_GPU_FABRIC_STATE_NOT_STARTED = 1,
	NV_GPU_FABRIC_STATE_IN_PROGRESS = 2,
	NV_GPU_FABRIC_STATE_COMPLETED = 3,

	NV_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY = 1,
	NV_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY = 2,
	NV_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY = 3,
};

enum {
	NV_VALUE_TYPE_DOUBLE = 0,
	NV_VALUE_TYPE_UNSIGNED_INT = 1,
	NV_VALUE_TYPE_UNSIGNED_LONG = 2,
	NV_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
	NV_VALUE_TYPE_SIGNED_LONG_LONG = 4,
	NV_VALUE_TYPE_SIGNED_INT = 5,
	NV_VALUE_TYPE_UNSIGNED_SHORT = 6,
};

/* Field ids. Those from 251 to 273 were renumbered twice: never use them. */
enum {
	NV_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
	NV_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
	NV_FI_DEV_PERF_POLICY_THERMAL = 75,
	NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION = 83,
	NV_FI_DEV_NVLINK_SPEED_MBPS_COMMON = 90,
	NV_FI_DEV_NVLINK_LINK_COUNT = 91,
	NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138,
	NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX = 139,
	NV_FI_DEV_NVLINK_THROUGHPUT_RAW_TX = 140,
	NV_FI_DEV_NVLINK_THROUGHPUT_RAW_RX = 141,
	NV_FI_DEV_NVLINK_REMOTE_NVLINK_ID = 146,
	NV_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT = 147,
	NV_FI_DEV_NVLINK_ERROR_DL_REPLAY = 161,
	NV_FI_DEV_NVLINK_ERROR_DL_RECOVERY = 162,
	NV_FI_DEV_NVLINK_ERROR_DL_CRC = 163,
	NV_FI_DEV_NVLINK_GET_SPEED = 164,
	NV_FI_DEV_NVLINK_GET_STATE = 165,
	NV_FI_DEV_NVLINK_GET_VERSION = 166,
	NV_FI_DEV_NVLINK_GET_POWER_STATE = 167,
	NV_FI_DEV_C2C_LINK_COUNT = 170,
	NV_FI_DEV_C2C_LINK_GET_STATUS = 171,
	NV_FI_DEV_C2C_LINK_GET_MAX_BW = 172,
	NV_FI_DEV_PCIE_COUNT_TX_BYTES = 197,
	NV_FI_DEV_PCIE_COUNT_RX_BYTES = 198,
	NV_FI_DEV_NVLINK_COUNT_XMIT_PACKETS = 201,
	NV_FI_DEV_NVLINK_COUNT_XMIT_BYTES = 202,
	NV_FI_DEV_NVLINK_COUNT_RCV_PACKETS = 203,
	NV_FI_DEV_NVLINK_COUNT_RCV_BYTES = 204,
	NV_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS = 206,
	NV_FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS = 207,
	NV_FI_DEV_NVLINK_COUNT_RCV_ERRORS = 208,
	NV_FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS = 209,
	NV_FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS = 210,
	NV_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS = 211,
	NV_FI_DEV_NVLINK_COUNT_XMIT_DISCARDS = 212,
	NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS = 213,
	NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS = 214,
	NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS = 215,
	NV_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS = 219,
	NV_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER = 220,
	NV_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS = 221,
	NV_FI_DEV_NVLINK_COUNT_SYMBOL_BER = 222,
	NV_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
	NV_FI_DEV_C2C_LINK_ERROR_INTR = 231,
	NV_FI_DEV_C2C_LINK_ERROR_REPLAY = 232,
	NV_FI_DEV_C2C_LINK_ERROR_REPLAY_B2B = 233,
	NV_FI_DEV_C2C_LINK_POWER_STATE = 234,
	NV_FI_DEV_NVLINK_COUNT_FEC_HISTORY_0 = 235,
	NV_FI_DEV_NVLINK_COUNT_FEC_HISTORY_15 = 250,
	NV_FI_DEV_NVLINK_COUNT_RAW_ERRORS_LANE0 = 289,
	NV_FI_DEV_NVLINK_COUNT_RAW_ERRORS_LANE1 = 290,
	NV_FI_DEV_NVLINK_COUNT_RAW_BER_V2 = 293,
	NV_FI_DEV_NVLINK_PLR_XMIT_BLOCKS = 294,
	NV_FI_DEV_NVLINK_PLR_XMIT_RETRY_BLOCKS = 295,
};

/* The metrics of C2C link n are those of link 0 plus 4n. Rates are in MiB/s, the rest in percent. */
enum {
	NV_GPM_METRIC_GRAPHICS_UTIL = 1,
	NV_GPM_METRIC_SM_UTIL = 2,
	NV_GPM_METRIC_ANY_TENSOR_UTIL = 5,
	NV_GPM_METRIC_DRAM_BW_UTIL = 10,
	NV_GPM_METRIC_PCIE_TX_PER_SEC = 20,
	NV_GPM_METRIC_PCIE_RX_PER_SEC = 21,
	NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC = 60,
	NV_GPM_METRIC_C2C_TOTAL_TX_PER_SEC = 100,
	NV_GPM_METRIC_C2C_LINK0_TOTAL_TX_PER_SEC = 104,
	NV_GPM_METRIC_C2C_LINK0_DATA_TX_PER_SEC = 106,
	NV_GPM_METRIC_C2C_LINK0_DATA_RX_PER_SEC = 107,
	NV_GPM_METRIC_C2C_LINK1_TOTAL_TX_PER_SEC = 108,
	/* The rates of NVLinks are in two ranges, with RX before TX for each link. */
	NV_GPM_METRIC_NVLINK_L0_RX_PER_SEC = 62,
	NV_GPM_METRIC_NVLINK_L17_TX_PER_SEC = 97,
	NV_GPM_METRIC_NVLINK_L18_RX_PER_SEC = 212, /* after CUDA 13.2 */
	NV_GPM_METRIC_NVLINK_L35_TX_PER_SEC = 247, /* after CUDA 13.2 */
	NV_GPM_METRICS_GET_VERSION = 1,
	NV_GPM_SUPPORT_VERSION = 1,
};

/* This grows with the driver while the version stays 1, so we allocate the largest known. */
#define NVML_GPM_METRIC_SLOTS 477

/* struct nvmlDevice_st */
struct nvml_device;
/* struct nvmlEventSet_st */
struct nvml_event_set;
/* struct nvmlGpmSample_st */
struct nvml_gpm_sample;

/* nvmlPciInfo_t */
struct nvml_pci_info {
	char bus_id_legacy[16];
	unsigned int domain;
	unsigned int bus;
	unsigned int device;
	unsigned int pci_device_id;
	unsigned int pci_sub_system_id;
	char bus_id[32];
};

/* nvmlValue_t */
union nvml_value {
	double d_val;
	int si_val;
	unsigned int ui_val;
	unsigned long ul_val;
	unsigned long long ull_val;
	long long sll_val;
	unsigned short us_val;
};

/* nvmlFieldValue_t */
struct nvml_field_value {
	unsigned int field_id;
	unsigned int scope_id;
	long long timestamp;
	long long latency_usec;
	unsigned int value_type;
	unsigned int nvml_return;
	union nvml_value value;
};

/* nvmlGpuFabricInfo_t */
struct nvml_fabric_v1 {
	unsigned char cluster_uuid[16];
	unsigned int status;
	unsigned int clique_id;
	unsigned char state;
};

/* nvmlGpuFabricInfo_v3_t */
struct nvml_fabric {
	unsigned int version;
	unsigned char cluster_uuid[16];
	unsigned int status;
	unsigned int clique_id;
	unsigned char state;
	unsigned int health_mask;
	unsigned char health_summary;
};

/* nvmlPlatformInfo_v2_t */
struct nvml_platform {
	unsigned int version;
	unsigned char ib_guid[16];
	unsigned char chassis_serial_number[16];
	unsigned char slot_number;
	unsigned char tray_index;
	unsigned char host_id;
	unsigned char peer_type;
	unsigned char module_id;
};

/* nvmlTemperature_v1_t */
struct nvml_temperature {
	unsigned int version;
	unsigned int sensor_type;
	int temperature;
};

/* nvmlMemory_v2_t */
struct nvml_memory {
	unsigned int version;
	unsigned long long total;
	unsigned long long reserved;
	unsigned long long free;
	unsigned long long used;
};

/* nvmlUtilization_t */
struct nvml_utilization {
	unsigned int gpu;
	unsigned int memory;
};

/* nvmlNvlinkFirmwareVersion_t */
struct nvml_firmware_version {
	unsigned char ucode_type;
	unsigned int major;
	unsigned int minor;
	unsigned int sub_minor;
};

/* nvmlNvlinkFirmwareInfo_t */
struct nvml_firmware_info {
	struct nvml_firmware_version firmware_version[NV_NVLINK_FIRMWARE_VERSION_LENGTH];
	unsigned int num_valid_entries;
};

/* nvmlNvLinkInfo_v2_t */
struct nvml_link_info {
	unsigned int version;
	unsigned int is_nvle_enabled;
	struct nvml_firmware_info firmware_info;
};

/* Fabric version 2 is version 3 without its last member. Platform version 1 has the same layout. */
enum {
	NV_FABRIC_V2 = 0x02000024, /* nvmlGpuFabricInfo_v2 */
	NV_FABRIC_V3 = 0x03000028, /* nvmlGpuFabricInfo_v3 */
	NV_PLATFORM_V1 = 0x0100002c, /* nvmlPlatformInfo_v1 */
	NV_PLATFORM_V2 = 0x0200002c, /* nvmlPlatformInfo_v2 */
	NV_TEMPERATURE_V1 = 0x0100000c, /* nvmlTemperature_v1 */
	NV_MEMORY_V2 = 0x02000028, /* nvmlMemory_v2 */
	NV_LINK_INFO_V2 = 0x0200064c, /* nvmlNvLinkInfo_v2 */
};

/* nvmlProcessInfo_t */
struct nvml_process {
	unsigned int pid;
	unsigned long long used_gpu_memory;
	unsigned int gpu_instance_id;
	unsigned int compute_instance_id;
};

/* nvmlEventData_t */
struct nvml_event {
	struct nvml_device *device;
	unsigned long long event_type;
	unsigned long long event_data;
	unsigned int gpu_instance_id;
	unsigned int compute_instance_id;
};

/* nvmlGpmSupport_t */
struct nvml_gpm_support {
	unsigned int version;
	unsigned int is_supported_device;
};

/* nvmlGpmMetric_t */
struct nvml_gpm_metric {
	unsigned int metric_id;
	unsigned int nvml_return;
	double value;
	char *metric_info[3];
};

/* nvmlGpmMetricsGet_t */
struct nvml_gpm_request {
	unsigned int version;
	unsigned int num_metrics;
	struct nvml_gpm_sample *sample1;
	struct nvml_gpm_sample *sample2;
	struct nvml_gpm_metric metrics[NVML_GPM_METRIC_SLOTS];
};

/*
 * X(our name, symbol, parameters...). All return an NV_SUCCESS or NV_ERROR_* code. None of them
 * changes a setting or a counter, and no such function may join the list.
 */
/* clang-format off */
#define NVML_FUNCTIONS(X)									\
	X(init, nvmlInit_v2, void)								\
	X(shutdown, nvmlShutdown, void)								\
	X(driver_version, nvmlSystemGetDriverVersion, char *, unsigned int)			\
	X(process_name, nvmlSystemGetProcessName, unsigned int, char *, unsigned int)		\
	X(count, nvmlDeviceGetCount_v2, unsigned int *)						\
	X(handle, nvmlDeviceGetHandleByIndex_v2, unsigned int, struct nvml_device **)		\
	X(name, nvmlDeviceGetName, struct nvml_device *, char *, unsigned int)			\
	X(uuid, nvmlDeviceGetUUID, struct nvml_device *, char *, unsigned int)			\
	X(serial, nvmlDeviceGetSerial, struct nvml_device *, char *, unsigned int)		\
	X(vbios, nvmlDeviceGetVbiosVersion, struct nvml_device *, char *, unsigned int)		\
	X(link_info, nvmlDeviceGetNvLinkInfo, struct nvml_device *, struct nvml_link_info *)	\
	X(pci, nvmlDeviceGetPciInfo_v3, struct nvml_device *, struct nvml_pci_info *)		\
	X(architecture, nvmlDeviceGetArchitecture, struct nvml_device *, unsigned int *)	\
	X(module_id, nvmlDeviceGetModuleId, struct nvml_device *, unsigned int *)		\
	X(platform, nvmlDeviceGetPlatformInfo, struct nvml_device *, struct nvml_platform *)	\
	X(mig_mode, nvmlDeviceGetMigMode, struct nvml_device *, unsigned int *, unsigned int *)	\
	X(fabric, nvmlDeviceGetGpuFabricInfoV, struct nvml_device *, struct nvml_fabric *)	\
	X(fabric_v1, nvmlDeviceGetGpuFabricInfo, struct nvml_device *, struct nvml_fabric_v1 *)	\
	X(fields, nvmlDeviceGetFieldValues, struct nvml_device *, int,				\
	  struct nvml_field_value *)								\
	X(link_state, nvmlDeviceGetNvLinkState, struct nvml_device *, unsigned int,		\
	  unsigned int *)									\
	X(link_version, nvmlDeviceGetNvLinkVersion, struct nvml_device *, unsigned int,		\
	  unsigned int *)									\
	X(remote_type, nvmlDeviceGetNvLinkRemoteDeviceType, struct nvml_device *, unsigned int,	\
	  unsigned int *)									\
	X(remote_pci, nvmlDeviceGetNvLinkRemotePciInfo_v2, struct nvml_device *, unsigned int,	\
	  struct nvml_pci_info *)								\
	X(link_errors, nvmlDeviceGetNvLinkErrorCounter, struct nvml_device *, unsigned int,	\
	  unsigned int, unsigned long long *)							\
	X(power, nvmlDeviceGetPowerUsage, struct nvml_device *, unsigned int *)			\
	X(temperature, nvmlDeviceGetTemperatureV, struct nvml_device *,				\
	  struct nvml_temperature *)								\
	X(temperature_v1, nvmlDeviceGetTemperature, struct nvml_device *, unsigned int,		\
	  unsigned int *)									\
	X(memory, nvmlDeviceGetMemoryInfo_v2, struct nvml_device *, struct nvml_memory *)	\
	X(utilization, nvmlDeviceGetUtilizationRates, struct nvml_device *,			\
	  struct nvml_utilization *)								\
	X(clock, nvmlDeviceGetClockInfo, struct nvml_device *, unsigned int, unsigned int *)	\
	X(clocks_reasons, nvmlDeviceGetCurrentClocksEventReasons, struct nvml_device *,		\
	  unsigned long long *)									\
	X(pcie_throughput, nvmlDeviceGetPcieThroughput, struct nvml_device *, unsigned int,	\
	  unsigned int *)									\
	X(processes, nvmlDeviceGetComputeRunningProcesses_v3, struct nvml_device *,		\
	  unsigned int *, struct nvml_process *)						\
	X(gpm_support, nvmlGpmQueryDeviceSupport, struct nvml_device *,				\
	  struct nvml_gpm_support *)								\
	X(gpm_alloc, nvmlGpmSampleAlloc, struct nvml_gpm_sample **)				\
	X(gpm_free, nvmlGpmSampleFree, struct nvml_gpm_sample *)				\
	X(gpm_sample, nvmlGpmSampleGet, struct nvml_device *, struct nvml_gpm_sample *)		\
	X(gpm_metrics, nvmlGpmMetricsGet, struct nvml_gpm_request *)				\
	X(events_create, nvmlEventSetCreate, struct nvml_event_set **)				\
	X(events_free, nvmlEventSetFree, struct nvml_event_set *)				\
	X(events_register, nvmlDeviceRegisterEvents, struct nvml_device *, unsigned long long,	\
	  struct nvml_event_set *)								\
	X(events_wait, nvmlEventSetWait_v2, struct nvml_event_set *, struct nvml_event *,	\
	  unsigned int)
/* clang-format on */

#endif
