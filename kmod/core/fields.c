// SPDX-License-Identifier: GPL-2.0
#include <linux/build_bug.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/string.h>

#include "core/fields.h"
#include "uapi/nvlfabric_names.h"

bool nvl_public_counters;
module_param_named(public_counters, nvl_public_counters, bool, 0444);
MODULE_PARM_DESC(public_counters, "Let every user read traffic counters and rates (default: N)");

/* Each attribute has a bit in struct nvl_record. */
static_assert(NVLFABRIC_A_DEVICE_MAX < 64 && NVLFABRIC_A_FABRIC_MAX < 64);
static_assert(NVLFABRIC_A_PORT_MAX < 64 && NVLFABRIC_A_COUNTER_MAX < 64);

const char *const nvl_device_type_names[] = { NVLFABRIC_DEVICE_TYPE_NAMES };
const char *const nvl_device_state_names[] = { NVLFABRIC_DEVICE_STATE_NAMES };
const char *const nvl_port_kind_names[] = { NVLFABRIC_PORT_KIND_NAMES };
const char *const nvl_port_state_names[] = { NVLFABRIC_PORT_STATE_NAMES };
const char *const nvl_fabric_state_names[] = { NVLFABRIC_FABRIC_STATE_NAMES };
const char *const nvl_fabric_health_names[] = { NVLFABRIC_FABRIC_HEALTH_NAMES };
const char *const nvl_source_names[] = { NVLFABRIC_SOURCE_NAMES };
static const char *const traffic_basis_names[] = { NVLFABRIC_TRAFFIC_BASIS_NAMES };

/* clang-format off */
#define FIELD(_record, _member, _type, ...) {					\
	.name = #_member,							\
	.offset = offsetof(struct nvl_##_record##_values, _member),		\
	.type = NVL_FIELD_##_type,						\
	__VA_ARGS__								\
}

#define LIVE		.flags = NVL_FIELD_LIVE
#define LIVE_TRAFFIC	.flags = (NVL_FIELD_LIVE | NVL_FIELD_TRAFFIC)

static const struct nvl_field device_fields[NVLFABRIC_A_DEVICE_MAX + 1] = {
	[NVLFABRIC_A_DEVICE_NODE]	= FIELD(device, node, TEXT),
	[NVLFABRIC_A_DEVICE_TYPE]	= FIELD(device, type, ENUM, .words = nvl_device_type_names),
	[NVLFABRIC_A_DEVICE_STATE]	= FIELD(device, state, ENUM,
						.words = nvl_device_state_names),
	[NVLFABRIC_A_DEVICE_SOURCE]	= FIELD(device, source, ENUM, .words = nvl_source_names),
	[NVLFABRIC_A_DEVICE_PCI]	= FIELD(device, pci, TEXT),
	[NVLFABRIC_A_DEVICE_UUID]	= FIELD(device, uuid, TEXT),
	[NVLFABRIC_A_DEVICE_MODEL]	= FIELD(device, model, TEXT),
	[NVLFABRIC_A_DEVICE_AGE_MS]	= FIELD(device, age_ms, AGE),
	[NVLFABRIC_A_DEVICE_INTERVAL_MS] = FIELD(device, interval_ms, U32),
	[NVLFABRIC_A_DEVICE_EPOCH]	= FIELD(device, epoch, U64),
	[NVLFABRIC_A_DEVICE_MODULE_ID]	= FIELD(device, module_id, U32),
	[NVLFABRIC_A_DEVICE_SLOT]	= FIELD(device, slot, U32),
	[NVLFABRIC_A_DEVICE_TRAY]	= FIELD(device, tray, U32),
	[NVLFABRIC_A_DEVICE_CHASSIS_SERIAL] = FIELD(device, chassis_serial, TEXT),
	[NVLFABRIC_A_DEVICE_SOCKET]	= FIELD(device, socket, U32),
	[NVLFABRIC_A_DEVICE_NUMA_NODES]	= FIELD(device, numa_nodes, TEXT),
	[NVLFABRIC_A_DEVICE_NET_ADAPTERS] = FIELD(device, net_adapters, TEXT),
};

static const struct nvl_field fabric_fields[NVLFABRIC_A_FABRIC_MAX + 1] = {
	[NVLFABRIC_A_FABRIC_STATE]	= FIELD(fabric, state, ENUM, LIVE,
						.words = nvl_fabric_state_names),
	[NVLFABRIC_A_FABRIC_CLUSTER_UUID] = FIELD(fabric, cluster_uuid, TEXT),
	[NVLFABRIC_A_FABRIC_CLIQUE_ID]	= FIELD(fabric, clique_id, U32),
	[NVLFABRIC_A_FABRIC_HEALTH]	= FIELD(fabric, health, ENUM, LIVE,
						.words = nvl_fabric_health_names),
	[NVLFABRIC_A_FABRIC_STATUS]	= FIELD(fabric, status, U32, LIVE),
	[NVLFABRIC_A_FABRIC_HEALTH_MASK] = FIELD(fabric, health_mask, MASK, LIVE),
};

static const struct nvl_field port_fields[NVLFABRIC_A_PORT_MAX + 1] = {
	[NVLFABRIC_A_PORT_STATE]	= FIELD(port, state, ENUM, LIVE,
						.words = nvl_port_state_names),
	[NVLFABRIC_A_PORT_GENERATION]	= FIELD(port, generation, U32),
	[NVLFABRIC_A_PORT_CAPACITY_BYTES_PER_SEC] = FIELD(port, capacity_bytes_per_sec, U64),
	[NVLFABRIC_A_PORT_LINE_RATE_BYTES_PER_SEC] = FIELD(port, line_rate_bytes_per_sec, U64),
	[NVLFABRIC_A_PORT_PEER_TYPE]	= FIELD(port, peer_type, ENUM,
						.words = nvl_device_type_names),
	[NVLFABRIC_A_PORT_PEER]		= FIELD(port, peer, TEXT),
	[NVLFABRIC_A_PORT_PEER_PORT]	= FIELD(port, peer_port, U32),
	[NVLFABRIC_A_PORT_PEER_INFERRED] = FIELD(port, peer_inferred, FLAG),
	[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC] = FIELD(port, tx_bytes_per_sec, U64, LIVE_TRAFFIC),
	[NVLFABRIC_A_PORT_RX_BYTES_PER_SEC] = FIELD(port, rx_bytes_per_sec, U64, LIVE_TRAFFIC),
	[NVLFABRIC_A_PORT_TRAFFIC_BASIS] = FIELD(port, traffic_basis, ENUM,
						 .words = traffic_basis_names),
	[NVLFABRIC_A_PORT_COUNTED_PPM]	= FIELD(port, counted_ppm, U32, LIVE),
	[NVLFABRIC_A_PORT_EFFECTIVE_BER] = FIELD(port, effective_ber, BER, LIVE),
	[NVLFABRIC_A_PORT_SYMBOL_BER]	= FIELD(port, symbol_ber, BER, LIVE),
	[NVLFABRIC_A_PORT_RAW_BER]	= FIELD(port, raw_ber, BER, LIVE),
};

#define COUNTER_TRAFFIC	LIVE_TRAFFIC
#define COUNTER_ERROR	LIVE
#define COUNTER_SIGNAL	LIVE
#define COUNTER_FIELD(_attr, _name, _class, ...)					\
	[_attr] = {								\
		.name = #_name,							\
		.offset = offsetof(struct nvl_counter_values, value[_attr]),	\
		.type = NVL_FIELD_U64,						\
		COUNTER_##_class,						\
	},

static const struct nvl_field counter_fields[NVLFABRIC_A_COUNTER_MAX + 1] = {
	NVLFABRIC_COUNTERS(COUNTER_FIELD)
};

/* clang-format on */

const struct nvl_schema nvl_device_schema = {
	.fields = device_fields,
	.max_attr = NVLFABRIC_A_DEVICE_MAX,
	.pad_attr = NVLFABRIC_A_DEVICE_PAD,
};

const struct nvl_schema nvl_fabric_schema = {
	.fields = fabric_fields,
	.max_attr = NVLFABRIC_A_FABRIC_MAX,
};

const struct nvl_schema nvl_port_schema = {
	.fields = port_fields,
	.max_attr = NVLFABRIC_A_PORT_MAX,
	.pad_attr = NVLFABRIC_A_PORT_PAD,
};

const struct nvl_schema nvl_counter_schema = {
	.fields = counter_fields,
	.max_attr = NVLFABRIC_A_COUNTER_MAX,
	.pad_attr = NVLFABRIC_A_COUNTER_PAD,
};

static u64 age_now_ms(const struct nvl_age *age)
{
	u64 since = ktime_ms_delta(ktime_get(), age->at);
	u64 ms;

	return check_add_overflow(age->ms, since, &ms) ? U64_MAX : ms;
}

/**
 * nvl_field_read - get one value, as every view must show it
 * @schema: describes @record
 * @record: the head of a set of values
 * @attr: which of them
 * @stale: whether the device is stale
 * @value: the result; text points into @record
 *
 * Return: false if there is no value to show.
 */
bool nvl_field_read(const struct nvl_schema *schema, const struct nvl_record *record,
		    unsigned int attr, bool stale, union nvl_value *value)
{
	const struct nvl_field *field = &schema->fields[attr];
	const void *member = (const void *)record + field->offset;

	if (!nvl_known(record, attr) || (stale && (field->flags & NVL_FIELD_LIVE))) {
		value->number = 0;
		return nvl_field_always_readable(field);
	}

	switch (field->type) {
	case NVL_FIELD_NONE:
		return false;
	case NVL_FIELD_ENUM:
	case NVL_FIELD_FLAG:
	case NVL_FIELD_U32:
	case NVL_FIELD_MASK:
		value->number = READ_ONCE(*(const u32 *)member);
		break;
	case NVL_FIELD_U64:
		value->number = *(const u64 *)member;
		break;
	case NVL_FIELD_AGE:
		value->number = age_now_ms(member);
		break;
	case NVL_FIELD_BER:
		value->ber = *(const struct nvl_ber *)member;
		break;
	case NVL_FIELD_TEXT:
		value->text = member;
		break;
	}
	return true;
}

/* Copy one value, or the fact that it is unknown. */
void nvl_field_copy(const struct nvl_schema *schema, struct nvl_record *to,
		    const struct nvl_record *from, unsigned int attr)
{
	static const size_t sizes[] = {
		[NVL_FIELD_ENUM] = sizeof(u32),
		[NVL_FIELD_FLAG] = sizeof(u32),
		[NVL_FIELD_U32] = sizeof(u32),
		[NVL_FIELD_MASK] = sizeof(u32),
		[NVL_FIELD_U64] = sizeof(u64),
		[NVL_FIELD_AGE] = sizeof(struct nvl_age),
		[NVL_FIELD_BER] = sizeof(struct nvl_ber),
		[NVL_FIELD_TEXT] = NVL_TEXT_SIZE,
	};
	const struct nvl_field *field = &schema->fields[attr];

	memcpy((void *)to + field->offset, (const void *)from + field->offset, sizes[field->type]);
	to->known &= ~BIT_ULL(attr);
	to->known |= from->known & BIT_ULL(attr);
}
